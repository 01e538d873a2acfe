/* Tokens with which hosts enrol themselves. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "coordinator/admin/product.h"
#include "coordinator/cli/act.h"
#include "proto/endpoint.h"
#include "proto/identity.h"
#include "proto/token.h"

enum {
    HOSTS_MAX = 100000,
    VALID_MS_DEFAULT = 24 * 60 * 60 * 1000
};

struct listed_invitation {
    int64_t id, hosts, joined;
    const char *state, *owner, *invited_by, *invited_at, *expires_at;
    struct strings hardware;
};

static const struct field invitation_fields[] =
    TABLE_OF(FIELD(listed_invitation, id), FIELD(listed_invitation, state),
             FIELD(listed_invitation, hardware), FIELD(listed_invitation, hosts),
             FIELD(listed_invitation, joined), FIELD(listed_invitation, owner),
             FIELD(listed_invitation, invited_by), FIELD(listed_invitation, invited_at),
             FIELD(listed_invitation, expires_at));

struct invitation_terms {
    struct strings hardware;
    struct strings endpoints;
    const char *owner;
    int64_t hosts;
    int64_t valid_ms;
};

static void free_terms(struct invitation_terms *terms)
{
    strings_free(&terms->hardware);
    strings_free(&terms->endpoints);
}

static int read_terms(const struct arguments *arguments, struct invitation_terms *terms,
                      struct error *err)
{
    const char *variable = getenv("REPRISE_COORDINATOR");

    terms->owner = argument_text(arguments, "owner");
    argument_list(arguments, "hardware", &terms->hardware);
    argument_list(arguments, "coordinator", &terms->endpoints);
    if (terms->endpoints.count == 0 && variable && *variable)
        strings_add(&terms->endpoints, variable);
    if (argument_integer(arguments, "count", 1, HOSTS_MAX, &terms->hosts, err) < 0 ||
        argument_span_ms(arguments, "for", &terms->valid_ms, err) < 0)
        return -1;
    if (terms->valid_ms > LEFT_MS_MAX)
        return FAIL_AS(err, ERROR_USAGE, "--for takes at most 366d");
    if (terms->hardware.count == 0)
        return FAIL_AS(err, ERROR_USAGE, "missing --hardware PRODUCT");
    if (terms->endpoints.count == 0)
        return FAIL_AS(err, ERROR_USAGE,
                       "missing --coordinator ENDPOINT, the address that the hosts will call");
    if (terms->owner && !identity_is_name(terms->owner))
        return FAIL_AS(err, ERROR_USAGE, "--owner takes " IDENTITY_NAME_RULE);
    return 0;
}

/* A misspelt name would come to light only on a host that is being paid for. */
static int name_hardware(struct store *store, struct strings *hardware, struct error *err)
{
    AUTO(strings_free) struct strings known = {0};

    if (product_list(store, true, &known, err) < 0)
        return -1;
    EACH (word, *hardware) {
        const char *name = product_find(*word, &known, err);

        if (!name)
            return -1;
        free(*word);
        *word = xstrdup(name);
    }
    return 0;
}

static int make_token(struct act *act, const struct strings *endpoints, struct token *token,
                      struct error *err)
{
    const char *key = NULL;

    if (store_read(act->store, FIRST_VALUE(&act->arena, "link_key", &key), err,
                   SQL_COORDINATOR_KEY) < 0)
        return -1;
    if (!key && !(key = getenv("REPRISE_COORDINATOR_KEY")))
        return FAIL(err, "a token holds the coordinator's public key, and no coordinator has run "
                         "yet; start one, or set REPRISE_COORDINATOR_KEY");
    if (token_make(token, key, endpoints, err) == 0)
        return 0;
    err->code = ERROR_USAGE;
    return -1;
}

static int read_one(struct act *act, int64_t id, struct listed_invitation *invitation,
                    struct error *err)
{
    const int found = store_read(act->store, FIRST_ROW(&act->arena, invitation_fields, invitation),
                                 err, SQL_INVITATIONS_LIST, P_INTEGER(id));

    if (found == 0)
        return FAIL(err, "there is no invitation %" PRId64 "; see `reprise workers invitations`",
                    id);
    return store_done(found);
}

static int store_invitation(struct act *act, const struct invitation_terms *terms,
                            const struct token *token, struct listed_invitation *made,
                            struct error *err)
{
    json_auto_t *hardware = json_doc_from_strings(&terms->hardware);
    AUTO_FREE char *actor = cli_actor();
    int64_t id = 0;

    if ((terms->owner && store_do(act->store, err, SQL_OWNER_ADD, P_TEXT(terms->owner)) < 0) ||
        store_read(act->store, FIRST_VALUE(NULL, "id", &id), err, SQL_INVITATION_ADD,
                   P_TEXT(token->keys.public_key.text), P_JSON(hardware), P_INTEGER(terms->hosts),
                   P_INTEGER(terms->valid_ms), P_TEXT(terms->owner), P_TEXT(actor)) < 0 ||
        read_one(act, id, made, err) < 0)
        return -1;
    act_record(act, "invite", arena_printf(&act->arena, "invitation %" PRId64, id), NULL);
    return act_commit(act, err);
}

static void advise(const struct listed_invitation *made, const struct invitation_terms *terms)
{
    AUTO_FREE char *hardware = strings_join(&made->hardware, " or ");

    fprintf(stderr,
            "Invitation %" PRId64 " admits %s host%s with %s, within %s.\n"
            "Keep the token secret. On a host, put it in REPRISE_INVITE and run "
            "`reprise-worker join`.\n",
            made->id, text_count(made->hosts).text, text_plural(made->hosts), hardware,
            text_span(terms->valid_ms).text);
    EACH (endpoint, terms->endpoints)
        if (endpoint_is_local(*endpoint))
            fprintf(stderr, "No other machine reaches %s, unless through a tunnel.\n", *endpoint);
}

static int run_invite(const struct arguments *arguments, struct error *err)
{
    AUTO(free_terms) struct invitation_terms terms = {.hosts = 1, .valid_ms = VALID_MS_DEFAULT};
    AUTO(act_close) struct act act = {0};
    AUTO(token_free) struct token token = {0};
    struct listed_invitation made = {0};

    if (read_terms(arguments, &terms, err) < 0 || act_open(&act, arguments, err) < 0 ||
        name_hardware(act.store, &terms.hardware, err) < 0 ||
        make_token(&act, &terms.endpoints, &token, err) < 0 ||
        store_invitation(&act, &terms, &token, &made, err) < 0)
        return -1;

    AUTO_FREE char *text = token_encode(&token);
    json_auto_t *report = fields_to_json(invitation_fields, &made);
    json_object_set_new(report, "token", json_string(text));
    if (cli_print_json(arguments, report))
        return EXIT_DONE;
    advise(&made, &terms);
    command_print("%s\n", text);
    return EXIT_DONE;
}

static int run_list(const struct arguments *arguments, struct error *err)
{
    AUTO_STORE struct store *store = cli_connect(arguments, err);
    AUTO(arena_clear) struct arena arena = {0};
    LIST(struct listed_invitation) invitations = {0};
    struct table table;

    if (!store || store_read(store, ALL_ROWS(&arena, invitation_fields, &invitations), err,
                             SQL_INVITATIONS_LIST, P_INTEGER(0)) < 0)
        return -1;
    if (argument_flag(arguments, "json"))
        return cli_print_take(fields_list_to_json(invitation_fields, &invitations));
    if (invitations.count == 0)
        command_print("There is no invitation yet; see `reprise workers invite --help`.\n");
    table_start(&table, ">ID|STATE|HARDWARE|>JOINED|OWNER|EXPIRES");
    EACH (invitation, invitations) {
        AUTO_FREE char *hardware = strings_join(&invitation->hardware, ", ");

        table_cell(&table, "%" PRId64, invitation->id);
        table_cell(&table, "%s", invitation->state);
        table_cell(&table, "%s", hardware);
        table_cell(&table, "%" PRId64 " of %" PRId64, invitation->joined, invitation->hosts);
        table_cell(&table, "%s", invitation->owner ?: "-");
        table_cell(&table, "%.10s %.5s UTC", invitation->expires_at,
                   invitation->expires_at + strlen("2026-08-01T"));
    }
    table_finish(&table);
    return EXIT_DONE;
}

static int run_withdraw(const struct arguments *arguments, struct error *err)
{
    AUTO(act_close) struct act act = {0};
    struct listed_invitation invitation = {0};
    struct strings workers = {0};
    int64_t id;

    /* The operand is not quoted, since it may be a token. */
    if (!text_to_integer(arguments->operands.items[0], &id) || id < 1)
        return FAIL_AS(err, ERROR_USAGE, "ID is a number from `reprise workers invitations`");
    if (act_open(&act, arguments, err) < 0 || read_one(&act, id, &invitation, err) < 0)
        return -1;

    const int changed = store_read(act.store, NO_ROWS, err, SQL_INVITATION_WITHDRAW, P_INTEGER(id));
    if (changed <= 0)
        return changed < 0 ? -1 : FAIL(err, "invitation %" PRId64 " is withdrawn already", id);
    act_record(&act, "withdraw", arena_printf(&act.arena, "invitation %" PRId64, id), NULL);
    batch_read(act.batch, ALL_VALUES(&act.arena, "name", &workers), SQL_INVITATION_WORKERS,
               P_INTEGER(id));
    if (act_commit(&act, err) < 0)
        return -1;
    if (act_print_json_take(&act, json_pack("{so}", "workers", json_doc_from_strings(&workers))))
        return EXIT_DONE;

    AUTO_FREE char *names = strings_join(&workers, ", ");
    command_print("Invitation %" PRId64 " is withdrawn.\n", id);
    if (workers.count > 0)
        command_say("", "These joined with it, and stay until they are retired or revoked: %s.",
                    names);
    return EXIT_DONE;
}

const struct command workers_invite_command = {
    .name = "workers invite",
    .operands = "",
    .summary = "Print a token with which hosts enrol themselves",
    .details = "A host gives the token to `reprise-worker join`, and becomes a worker that is\n"
               "approved for this hardware. The token is printed once, and is stored nowhere.",
    .options = {OPTIONS({"hardware", "PRODUCT", "what the hosts must have, such as B200", true},
                        {"count", "N", "how many hosts may join with it (default 1)"},
                        {"for", "TIME", "how long they may join (default 24h)"},
                        {"owner", "NAME",
                         "who runs them; workers of one owner do not replicate each other"},
                        {"coordinator", "ENDPOINT",
                         "the address that they call (default $REPRISE_COORDINATOR)", true}),
                act_reason_option, cli_database_option, command_json_option},
    .run = run_invite,
};

const struct command workers_invitations_command = {
    .name = "workers invitations",
    .operands = "",
    .summary = "List the invitations, and how many hosts have joined with each",
    .options = {cli_database_option, command_json_option},
    .run = run_list,
};

const struct command workers_withdraw_command = {
    .name = "workers withdraw",
    ACT_ON("ID"),
    .summary = "Let no more hosts join with an invitation",
    .details = "The workers that have joined with it stay.",
    .run = run_withdraw,
};
