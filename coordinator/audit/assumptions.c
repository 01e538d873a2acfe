#include "coordinator/audit/assumptions.h"

#include "common/base/file.h"

static bool lies_in(const char *path, const char *folder)
{
    AUTO_FREE char *full = file_absolute(path);
    AUTO_FREE char *parent = file_folder_of(full);
    AUTO_FREE char *wanted = file_absolute(folder);

    return text_equal(parent, wanted);
}

void assumptions_of_export(struct audit *audit, const char *keys_path)
{
    if (!keys_path || lies_in(keys_path, audit->folder))
        audit_assume(audit, NULL, "keys",
                     "the keys are the export's own, and whoever holds them can sign anything");
    audit_assume(audit, NULL, "complete",
                 audit->facts.rules > 1 ? "no rerun and no doubt was left out"
                                        : "no rerun was left out");
    audit_assume(audit, NULL, "hosts",
                 "workers with different ids for their hosts and devices are different machines");
    if (!audit->facts.with_source)
        audit_assume(audit, NULL, "packages",
                     "the packages that ran are the records'; they are not in the export");
}

static void note_act(struct audit *audit, const struct finding *finding, const char *kind,
                     const char *what, const struct listed_act *act)
{
    AUTO(buffer_free) struct buffer text = {0};

    buffer_printf(&text, "this %s rerun is %s", verdict_names[finding->judgement.verdict], what);
    if (act->by)
        buffer_printf(&text, " by %s", act->by);
    if (act->at)
        buffer_printf(&text, " on %.10s", act->at);
    if (act->reason)
        buffer_printf(&text, ": %s", act->reason);
    audit_assume(audit, finding, kind, "%s", text.data);
}

static void note_libraries(struct audit *audit, const struct finding *finding)
{
    json_auto_t *differences = original_other_libraries(finding->original, &finding->rerun);
    size_t index;
    json_t *library;

    json_array_foreach (differences, index, library)
        audit_assume(audit, finding, "libraries", "%s %s may stand for the record's %s",
                     json_doc_text(library, "field"), json_doc_text_or(library, "rerun", "(none)"),
                     json_doc_text(library, "record"));
}

/* The export may be older than this program's table of profiles. */
static void note_profile(struct audit *audit, const struct finding *finding)
{
    struct protocol_key key = finding->original->key;

    key.edition = 0;

    const enum profile_standing standing =
        protocols_standing(&audit->sources, &key, &finding->rerun.profile);
    if (standing == PROFILE_REPLACED)
        audit_assume(audit, finding, "earlier_profile", "it ran before its profile %s was replaced",
                     finding->profile->name);
    if (standing == PROFILE_WRONG)
        audit_assume(audit, finding, lapse_names[LAPSE_IS_WRONG_PROFILE],
                     "its profile %s has since proved wrong for the record, so a new export "
                     "would not count it",
                     finding->profile->name);
}

static bool note_counted(struct audit *audit, const struct finding *finding)
{
    const struct original *original = finding->original;
    /* Code that is bound by digest may still have needed a vouch, for its problem. */
    const bool vouched = finding->rerun.binding == BINDING_VOUCHED ||
                         (audit->facts.with_source ? finding->loosened : finding->vouch != NULL);
    const bool added =
        !text_equal(finding->rerun.slot.name, original_device_name(original->product));

    if (vouched)
        note_act(audit, finding, "vouch", "of a package vouched for",
                 finding->vouch ? &finding->vouch->act : &(struct listed_act){0});
    if (!original->implementation)
        audit_assume(audit, finding, "implementation",
                     "the record's implementation, which is not in the export, does not "
                     "contradict the vouch");
    if (added)
        audit_assume(audit, finding, "device_name", "the device %s is the product %s",
                     finding->rerun.slot.name, original->product);
    if (original->profile_by_name)
        audit_assume(audit, finding, "profile", "the operation's name, which chose %s",
                     original->match.profile->name);
    if (finding->rerun.slot.is_unsandboxed)
        audit_assume(audit, finding, lapse_names[LAPSE_IS_UNSANDBOXED],
                     "it ran without a sandbox, and no kernel there has used its worker's key");
    note_profile(audit, finding);
    note_libraries(audit, finding);
    return vouched || added || finding->rerun.slot.is_unsandboxed || original->profile_by_name;
}

bool assumptions_of_rerun(struct audit *audit, const struct finding *finding)
{
    const struct listed_rerun *entry = finding->entry;

    if (entry->stored_at)
        audit_assume(audit, finding, "time",
                     "it ran shortly before %.19sZ, and not at the %.19sZ that "
                     "its worker's clock gave",
                     entry->stored_at, finding->rerun.finished_at.text);
    if (finding->wrong_profile && !finding->valid)
        return false;
    if (!finding->valid)
        note_act(audit, finding, "set_aside", lapse_names[entry->lapse], &entry->set_aside);
    if (finding->verdict != finding->judgement.verdict && finding->verdict != VERDICT_INCOMPARABLE)
        audit_assume(audit, finding, "earlier_rule",
                     "it was stored as %s under the first rule of health; today it would be %s",
                     verdict_names[finding->verdict], verdict_names[finding->judgement.verdict]);
    else if (finding->verdict != finding->judgement.verdict)
        note_act(audit, finding, "overruled", "incomparable",
                 &(struct listed_act){.reason = entry->reason});
    else if (finding->verdict == VERDICT_INCOMPARABLE)
        /* Dropping an added device name would make one of a refutation. */
        audit_assume(audit, finding, "incomparable", "it never counted: %s",
                     finding->judgement.reason);
    if (finding->set_aside == ASIDE_UNPROVEN && finding->verdict != VERDICT_MATCH)
        audit_assume(audit, finding, "unproven",
                     "this %s rerun does not count, since its device is not proven",
                     verdict_names[finding->verdict]);
    return finding->valid && finding->set_aside == ASIDE_NONE &&
           verdict_weight(finding->verdict) != WEIGHT_NOTHING && note_counted(audit, finding);
}
