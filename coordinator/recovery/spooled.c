#include "coordinator/recovery/spooled.h"

#include <string.h>

#include "common/base/file.h"
#include "coordinator/recovery/reruns.h"

#define VOID_REASON "it came from a spool after a restore, and nothing shows that it was ordered"

struct spool_signer {
    int64_t id;
    json_t *device_names; /* Those that it is approved for. */
    struct public_key key;
    struct arena *arena;
};

static int find_signer(struct recovery *recovery, const struct buffer *result,
                       struct spool_signer *signer, struct error *err)
{
    static const struct field fields[] =
        TABLE_OF(FIELD(spool_signer, id), FIELD(spool_signer, device_names));
    const char *text = buffer_text(result);
    json_auto_t *envelope = json_doc_parse_pasted(text, strcspn(text, "\n"), 1, err);
    const char *key =
        json_doc_text(json_array_get(json_doc_at(envelope, "signatures"), 0), "keyid");

    if (!envelope)
        return -1;
    if (!key || !hex_decode(signer->key.bytes, sizeof(signer->key.bytes), key))
        return FAIL(err, "it is no worker's result, since its first line names no signing key");

    const int found = store_read(recovery->catalog->store, FIRST_ROW(signer->arena, fields, signer),
                                 err, SQL_RECOVER_SIGNER, P_TEXT(key));
    if (found == 0)
        return FAIL(err, "the database does not know its key %s; approve its worker again", key);
    return found;
}

/* Whether it is all that an order for its record could have asked of its worker. */
static int check_as_ordered(const struct lost_rerun *lost, const struct spool_signer *signer,
                            struct error *err)
{
    const struct rerun *rerun = &lost->sealed->rerun;
    AUTO(order_free)
    struct order order = {rerun->attempt, .nonce = rerun->nonce, .problem = rerun->problem,
                          .solution = rerun->solution, .profile = *lost->profile};

    json_incref(order.profile.document);
    if (!*rerun->fleet.text)
        return FAIL(err, "it does not say for which fleet it was signed");
    if (!text_list_has((struct text_list){signer->device_names}, rerun->slot.name))
        return FAIL(err, "its worker is not approved for the device that it names");
    if (lost->plan.package != lost->stored.package)
        return FAIL(err, "its package does not bind to the record; if someone vouched for it, "
                         "repeat that `reprise package add`");
    order_add_record(&order, &lost->plan.order);
    return result_check(&(struct result){.reruns = {(struct signed_rerun *)lost->sealed, 1}},
                        &order, err);
}

static int store_rerun(struct recovery *recovery, const struct signed_rerun *sealed,
                       const struct spool_signer *signer, struct error *err)
{
    const struct rerun *rerun = &sealed->rerun;
    struct lost_rerun lost = {sealed, &signer->key, signer->id, .spooled = true};

    if (lost_rerun_look(recovery, &lost, err) < 0)
        return -1;
    if (lost.stored.rerun || lost.stored.was_refused)
        return 0;
    if (lost_rerun_check(recovery, &lost, NULL, err) < 0 ||
        lost_rerun_plan(recovery, &lost, true, err) < 0 || check_as_ordered(&lost, signer, err) < 0)
        return -1;

    const struct verdict_request request = {lost.profile, &lost.plan.need, rerun->host,
                                            rerun->device, .published_error = lost.published_error};
    const struct judgement judgement = verdict_judge(rerun, &request, lost.claimed_ns);
    const enum weight weight = verdict_weight(judgement.verdict);
    const bool counts = weight == WEIGHT_REFUTING || weight == WEIGHT_VETO;
    /* Its worker can still deliver it, and then it counts. */
    if (!counts && lost.stored.has_order)
        return 0;
    if (counts && lost.stored.removed_before)
        return FAIL(err,
                    "it would lapse with its package, which is removed; if that was added again "
                    "before this rerun, repeat the `reprise package add`, and otherwise leave this "
                    "file out");
    if (lost_rerun_store(recovery, &lost, &judgement,
                         need_has_other_software(&lost.plan.need, &rerun->slot), err) < 0)
        return -1;
    if (counts)
        return 0;

    /* Even one that decides nothing could prove a device, or outweigh a refutation. */
    const int voided = store_read(recovery->catalog->store, NO_ROWS, err, SQL_RECOVER_VOID,
                                  P_INTEGER(lost.stored.rerun), P_TEXT(VOID_REASON),
                                  P_TEXT(recovery->actor), P_TEXT(NULL));
    recovery->counts.voids += voided > 0;
    return voided;
}

static int store_result(struct recovery *recovery, const char *path, struct error *err)
{
    AUTO(buffer_free) struct buffer bytes = {0};
    AUTO(result_free) struct result result = {0};
    AUTO(arena_clear) struct arena arena = {0};
    struct spool_signer signer = {.arena = &arena};

    if (file_read(path, RESULT_BYTES_MAX, &bytes, err) < 0)
        return -1;
    if (find_signer(recovery, &bytes, &signer, err) < 0 ||
        result_unseal(bytes.data, bytes.size, &signer.key, &result, err) < 0)
        return FAIL_WRAP(err, "%s", file_title(path));
    EACH (sealed, result.reruns)
        if (store_rerun(recovery, sealed, &signer, err) < 0)
            return FAIL_WRAP(err, "%s: envelope %td", file_title(path),
                             sealed - result.reruns.items + 1);
    return 0;
}

static bool is_named_for_an_attempt(const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    const size_t digits = strspn(name, "0123456789");

    return digits > 0 && text_equal(name + digits, ".jsonl");
}

int spooled_store(struct recovery *recovery, const char *path, struct error *err)
{
    AUTO(strings_free) struct strings files = {0};

    if (!file_is_folder(path))
        return store_result(recovery, path, err);
    if (file_list_tree(path, &files, err) < 0)
        return -1;
    EACH (file, files)
        if (!is_named_for_an_attempt(*file))
            return FAIL(err,
                        "%s is no export, since it lacks " FOLDER_FACTS
                        ", and no worker's spool, since it holds %s",
                        path, *file);
    EACH (file, files)
        if (store_result(recovery, *file, err) < 0)
            return -1;
    return 0;
}
