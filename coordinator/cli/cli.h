/* What the commands of `reprise` share. The build lists the commands that this folder defines. */
#pragma once

#include "common/cli/command.h"
#include "common/terminal/table.h"
#include "coordinator/campaign/campaign.h"

enum {
    IDENTITY_BYTES_MAX = 1 << 20,
    PRIORITY_MAX = 1000000
};

extern const struct option cli_database_option[];
extern const struct option cli_selector_options[];
extern const struct option cli_libraries_option[];

/* Adds to a failure to connect where the database was named, and how to name another. Returns -1.
 * The next two call it. */
int cli_explain_database(const struct arguments *arguments, struct error *err);
struct store *cli_connect(const struct arguments *arguments, struct error *err);
MUST_CHECK int cli_open_catalog(const struct arguments *arguments, struct catalog *catalog,
                                struct error *err);

/* The best claimed ranks come first. An empty selection is no failure, but standard error says
 * what emptied it. */
MUST_CHECK int cli_select(const struct arguments *arguments, struct catalog *catalog,
                          struct records *records, struct error *err);

/* Plans the records that the selectors name, the best claimed ranks first. A limit goes to those
 * that are runnable. The catalog owns the plans. */
MUST_CHECK int cli_plan_selection(const struct arguments *arguments, struct catalog *catalog,
                                  struct plans *plans, struct error *err);

/* Its three steps, for a command that plans twice. Only the last applies the limit, which is
 * SIZE_MAX for none, and --runnable. */
MUST_CHECK int cli_read_selection(const struct arguments *arguments, struct catalog *catalog,
                                  struct selection *selection, size_t *limit, struct error *err);
MUST_CHECK int cli_plan(const struct arguments *arguments, struct catalog *catalog,
                        const struct selection *selection, struct plans *plans, struct error *err);
void cli_narrow_plans(const struct arguments *arguments, size_t limit, struct plans *plans);

/* Who runs the command, as user@host. The caller frees it. */
char *cli_actor(void);

/* With --json, prints the report and returns true. */
bool cli_print_json(const struct arguments *arguments, const json_t *report);

int cli_print_take(json_t *report); /* Returns EXIT_DONE. */

struct label cli_latency(double ns); /* "-" for NAN. */

/* Fails, with the nearest name, unless there is such a campaign. */
MUST_CHECK int cli_check_campaign(struct store *store, const char *name, struct error *err);

bool cli_is_url(const char *text);

/* Look up a RECORD as an operator gives it. A page's URL only names the run, and is not opened. */
MUST_CHECK int cli_resolve_record(struct catalog *catalog, const char *text, struct digest *digest,
                                  struct error *err);
MUST_CHECK int cli_find_record(struct catalog *catalog, const char *text, struct record *record,
                               struct error *err);
