/* From reruns, trust and doubts to a level, and to a campaign's next step. */
#include <string.h>

#include "coordinator/evidence/doubt.h"
#include "coordinator/evidence/next_step.h"
#include "tests/unit/support/sample.h"

static struct digest named(char name)
{
    return digest_of(&name, 1);
}

/* Each word is a rerun: its verdict as a letter of "xuifmsqn", in the order of enum verdict; its
 * worker, host and device; then ! if it was voided, * if it is from another campaign, ? if its
 * device is unproven, # if that is in doubt, ~ if it ran under other software, or ^ after a
 * refusal. */
static struct history history_of(const char *words)
{
    static const char letters[] = "xuifmsqn";
    struct history history = {0};

    for (; *words; words += strcspn(words, " "), words += *words == ' ')
        *LIST_ADD(&history.reruns) =
            (struct evidence){(enum verdict)(strchr(letters, words[0]) - letters),
                              words[4] != '!',
                              .campaign = words[4] == '*' ? 2 : 1,
                              .witness = {words[1] - '0', named(words[2]), named(words[3])},
                              .other_software = words[4] == '~',
                              .refused = words[4] == '^',
                              .unproven = words[4] == '?',
                              .doubted = words[4] == '#'};
    arena_take(sample_arena(), history.reruns.items);
    return history;
}

struct level_row {
    const char *reruns;
    enum level level;
    bool disputed;
};

static void check_level(struct standing (*derive)(const struct history *),
                        const struct level_row *row)
{
    struct history history = history_of(row->reruns);
    const struct standing standing = derive(&history);

    if (standing.level != row->level || standing.disputed != row->disputed)
        fail_msg("%s: %s, disputed %d", row->reruns, level_names[standing.level],
                 standing.disputed);
    history.reproducible = true;
    assert_int_equal(derive(&history).level,
                     row->level == LEVEL_REPORTED ? LEVEL_REPRODUCIBLE : row->level);
}

TEST(both_rules_agree_where_no_device_has_its_own_way)
{
    static const struct level_row rows[] = {
        {"", LEVEL_REPORTED},
        {"x111 u111 f111 n111", LEVEL_REPORTED},
        {"m111", LEVEL_VERIFIED},
        {"m111!", LEVEL_REPORTED},
        {"s111", LEVEL_REPORTED, true},
        {"s111 m111", LEVEL_REPORTED, true},
        {"s111 m111 m111", LEVEL_VERIFIED},
        {"m111 m222 m333 s444 q555", LEVEL_REPORTED, true},
        {"m111 m222 i333", LEVEL_REPORTED, true},
        {"m111 i333!", LEVEL_VERIFIED},
        {"m111 m222*", LEVEL_REPLICATED},
        {"m111 m222!", LEVEL_VERIFIED},
        {"m111 n222", LEVEL_VERIFIED},
        {"m111 m122", LEVEL_VERIFIED},
        {"m111 m212", LEVEL_VERIFIED},
        {"m111 m221", LEVEL_VERIFIED},
        {"m111 m212 m133", LEVEL_REPLICATED},
    };

    EACH (row, ROWS(rows)) {
        check_level(level_derive, row);
        check_level(level_derive_by_first_rules, row);
    }
}

TEST(a_device_has_one_vote_where_each_rerun_had_one)
{
    static const struct {
        struct level_row now;
        enum level first_level;
        bool first_disputed;
    } rows[] = {
        {{"m111 q222", LEVEL_REPORTED}, LEVEL_REPORTED, true},
        {{"m111 s222 m111", LEVEL_REPORTED}, LEVEL_VERIFIED},
        {{"m111 m222 m333 s111 q111", LEVEL_REPLICATED}, LEVEL_REPORTED, true},
        {{"m111 m212 m333 s333", LEVEL_VERIFIED}, LEVEL_REPLICATED},
        {{"m111 m222 s333 m333 m333 s444", LEVEL_REPLICATED}, LEVEL_REPORTED, true},
    };

    EACH (row, ROWS(rows)) {
        check_level(level_derive, &row->now);
        check_level(level_derive_by_first_rules,
                    &(struct level_row){row->now.reruns, row->first_level, row->first_disputed});
    }
}

TEST(trust_doubts_and_software_decide_which_reruns_count)
{
    static const struct level_row rows[] = {
        {"m111?", LEVEL_REPORTED},
        {"m111? m111?", LEVEL_REPORTED},
        {"m111? m222?", LEVEL_REPLICATED},
        {"m111? m222!", LEVEL_REPORTED},
        {"m111? m222#", LEVEL_REPORTED},
        {"m111? n222", LEVEL_REPORTED},
        {"m111? s222", LEVEL_REPORTED, true},
        {"m111 s222?", LEVEL_VERIFIED},
        {"m111 i222?", LEVEL_VERIFIED},
        {"s111? q222?", LEVEL_REPORTED},
        {"s111? s222?", LEVEL_REPORTED, true},
        {"m111 i222? i333?", LEVEL_REPORTED, true},
        {"m111#", LEVEL_REPORTED},
        {"m111 i222# s222#", LEVEL_VERIFIED},
        {"s111~ q222~", LEVEL_REPORTED},
        {"s111? s222~", LEVEL_REPORTED},
        {"m111~", LEVEL_VERIFIED},
        {"i111~", LEVEL_REPORTED, true},

        {"m111^ m222^", LEVEL_REPLICATED},
        {"s111^ q222^ i333^", LEVEL_REPORTED},
        {"s111^ s222^ m333", LEVEL_VERIFIED},
        {"s111^ m222^", LEVEL_REPORTED},
        {"s111^ m222^ m333", LEVEL_VERIFIED},
        {"s111^ m222^ m333 s444", LEVEL_REPORTED},
        {"s111^ m222^ s333", LEVEL_REPORTED},
        {"s111^ s222", LEVEL_REPORTED, true},
        {"s111^ s222?", LEVEL_REPORTED},
        {"s111^ s111^ s111^ s111^ m111", LEVEL_VERIFIED},
        {"s111^ m111^ m111^ m111^ m111^", LEVEL_VERIFIED},
        {"s111 m222^ m333^", LEVEL_REPORTED},
        {"s111 m222^ m333 m444", LEVEL_REPLICATED},
        {"i111^ m111^", LEVEL_REPORTED},
        {"i111^ m222 m333", LEVEL_REPORTED},
        {"i111^ m222 s333", LEVEL_REPORTED},
        {"i111^ i222", LEVEL_REPORTED, true},
    };

    EACH (row, ROWS(rows))
        check_level(level_derive, row);
}

static const char *times(int count, const char *word, const char *rest)
{
    while (count-- > 0)
        rest = sample_text("%s %s", word, rest);
    return rest;
}

TEST(of_many_reruns_on_a_device_only_a_side_that_is_clearly_ahead_counts)
{
    const struct level_row rows[] = {
        {times(22, "m111", "s111 s111"), LEVEL_VERIFIED},
        {times(22, "s111", "m111 m111"), LEVEL_REPORTED, true},
        {"s111 m111 s111 m111", LEVEL_REPORTED, true},
        {"s111 m111 s111 m111 m111", LEVEL_VERIFIED},
        {times(6, "n111", "m111"), LEVEL_VERIFIED},
        {times(21, "n111", "m111 m111 m111"), LEVEL_REPORTED},
        {times(20, "n111", "m111 m111 m111 m111"), LEVEL_VERIFIED},
        {times(21, "n111", "s111 s111 s111"), LEVEL_REPORTED},
        {times(20, "n111", "s111 s111 s111 q111"), LEVEL_REPORTED, true},
        {times(23, "m111", "i111"), LEVEL_REPORTED, true},
        {times(23, "u111", "m111"), LEVEL_VERIFIED},
        {times(23, "s111!", "m111"), LEVEL_VERIFIED},
        {times(23, "s111~", "m111"), LEVEL_VERIFIED},
        {times(23, "s111~", "m111~"), LEVEL_REPORTED},
        /* A stray verdict neither counts because another device has it, nor backs that one. */
        {times(23, "s111?", "m111? m222?"), LEVEL_REPORTED},
        {times(23, "m111?", "s111? s222?"), LEVEL_REPORTED},
        {times(23, "m111", "s111 s222?"), LEVEL_VERIFIED},
    };

    EACH (row, ROWS(rows))
        check_level(level_derive, row);
}

static void shuffle(void *items, size_t count, size_t size, uint64_t *seed)
{
    AUTO_FREE char *kept = xcalloc(1, size);

    for (char *last = (char *)items + count * size; count > 1; count--) {
        char *other = (char *)items + sample_random(seed) % count * size;

        last -= size;
        memcpy(kept, other, size);
        memmove(other, last, size);
        memcpy(last, kept, size);
    }
}

static struct standing standing_under(const struct doubts *doubts, struct history *history)
{
    EACH (rerun, history->reruns)
        doubts_mark(doubts, rerun);
    return level_derive(history);
}

static bool are_equal(const struct standing *a, const struct standing *b)
{
    return a->level == b->level && a->disputed == b->disputed && a->independent == b->independent &&
           a->confirming == b->confirming && a->refuting == b->refuting && a->vetoes == b->vetoes;
}

TEST(no_order_of_reruns_and_doubts_changes_a_level_and_one_host_never_replicates)
{
    uint64_t seed = 1;
    int seen[LEVEL_REPLICATED + 1] = {0};
    int changed_by_doubts = 0;

    for (int round = 0; round < 3000; round++) {
        char words[] = "m111. m111. m111. m111. m111. m111.";
        struct doubt drawn[3];
        struct doubts doubts = {drawn, COUNT_OF(drawn)};

        for (size_t i = 0; i < sizeof(words); i += 6) {
            words[i] = "mmmmmmmmssqifun"[sample_random(&seed) % 15];
            for (size_t part = 1; part <= 3; part++)
                words[i + part] = "1234"[sample_random(&seed) % 4];
            words[i + 4] = (words[i + 3] == '4' ? "!?????" : "....!~")[sample_random(&seed) % 6];
        }
        EACH (doubt, doubts)
            *doubt = (struct doubt){(enum doubt_kind)(sample_random(&seed) % 3),
                                    .key = named("123456"[sample_random(&seed) % 6]),
                                    .worker = (int64_t)(sample_random(&seed) % 4) + 1,
                                    .lifted = sample_random(&seed) % 3 == 0};

        struct history history = history_of(words);
        EACH (rerun, history.reruns)
            rerun->problem_key = named("56"[sample_random(&seed) % 2]);

        const struct standing undoubted = level_derive(&history);
        const struct standing before = standing_under(&doubts, &history);
        shuffle(history.reruns.items, history.reruns.count, sizeof(struct evidence), &seed);
        shuffle(drawn, COUNT_OF(drawn), sizeof(*drawn), &seed);

        const struct standing after = standing_under(&doubts, &history);
        EACH (doubt, doubts)
            doubt->lifted = true;

        const struct standing lifted = standing_under(&doubts, &history);
        EACH (rerun, history.reruns)
            rerun->witness.host = named('1');
        if (!are_equal(&before, &after) || !are_equal(&lifted, &undoubted) ||
            level_derive(&history).level == LEVEL_REPLICATED)
            fail_msg("round %d: %s", round, words);
        seen[before.level]++;
        changed_by_doubts += before.level != undoubted.level;
    }
    assert_true(seen[LEVEL_REPORTED] > 100 && seen[LEVEL_VERIFIED] > 100);
    assert_true(seen[LEVEL_REPLICATED] > 100 && changed_by_doubts > 100);
}

/* The context lists the fleet's devices. Each is on the worker and the host of its name, and 1
 * and 2 have Landlock. */
static bool fleet_has(const void *context, const struct next *next)
{
    for (const char *name = context; *name; name++) {
        const struct witness witness = {*name - '0', named(*name), named(*name)};

        if (!exclusion_has(&next->exclusion, witness.worker, &witness.device) &&
            !next->right_software && !(next->shuns_landlock && *name <= '2') &&
            (!next->unlike.worker || witness_independent(&witness, &next->unlike)))
            return true;
    }
    return false;
}

/* The step's name; or for a rerun the devices that may have it, and "wait" for none. */
static const char *next_in(const char *fleet, const char *reruns, enum level target)
{
    const struct history history = history_of(reruns);
    const struct next next =
        next_step_of(&history, &(struct outlook){1, target, false, fleet_has, fleet});
    const char *places = "";

    if (next.step != STEP_RERUN)
        return next_step_names[next.step];
    for (; *fleet; fleet++)
        if (fleet_has((char[]){*fleet, '\0'}, &next))
            places = sample_text("%s%c", places, *fleet);
    return *places ? places : "wait";
}

TEST(bad_news_is_confirmed_elsewhere_and_a_campaign_stops_when_reruns_cannot_help)
{
    static const struct {
        const char *fleet;
        const char *reruns;
        const char *next;
        bool replicate;
    } rows[] = {
        {"12", "", "12"},
        {"12", "m111*", "target"},
        {"12", "u111 m222", "1", true},
        {"12", "f111! i111!", "12"},
        {"12", "n111 u111 x111 n111*", "12"},
        {"12", "n111 u111 x111 n111", "exhausted"},
        {"12", "n111 u111 x111 m111", "target"},
        {"2", "s111# s111# s111# s111#", "2"},

        {"123", "s111", "23"},
        {"123", "s111 q222*", "refuted"},
        {"1", "s111", "1"},
        {"1", "s111 m111", "1"},
        {"1", "s111 s111", "refuted"},
        {"12", "s111* s111*", "2"},
        {"123", "m111 s222", "3"},
        {"12", "m111 s222", "2", true},
        {"12", "m111 s222 s222", "refuted"},

        {"12", "i111*", "2"},
        {"1", "i111*", "vetoed"},
        {"123", "i111 m222", "vetoed"},

        {"12", "f111", "2"},
        {"1", "f111", "failed"},
        {"123", "f111 f222", "failed"},
        {"12", "f111*", "2"},
        {"1", "f111*", "1"},
        {"12", "f111 s222", "2"},
        {"12", "m111 f222", "failed", true},

        {"12", "m111?", "2"},
        {"1", "m111?", "wait"},
        {"123", "m111? s222?", "3"},
        {"12", "m111? s222?", "unproven"},
        {"12", "m111 s222?", "wait", true},
        {"12", "s111~", "other_software"},

        {"12", "s111^", "sandbox_refusal"},
        {"12", "f111^", "sandbox_refusal"},
        {"12", "m111^", "2", true},
        {"123", "s111^", "3"},
        {"123", "s333 m111^", "3"},
        {"123", "f111^ f222^", "3"},
        {"123", "s111^ s333", "3"},
        {"123", "s111^ s333 s333", "refuted"},
        {"1234", "i111^", "34"},
        {"1234", "i111^ m333", "sandbox_refusal"},
        {"123", "i111^ i333", "vetoed"},
    };

    EACH (row, ROWS(rows)) {
        const char *next =
            next_in(row->fleet, row->reruns, row->replicate ? LEVEL_REPLICATED : LEVEL_VERIFIED);

        if (!text_equal(next, row->next))
            fail_msg("%s, with the devices %s: %s", row->reruns, row->fleet, next);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(both_rules_agree_where_no_device_has_its_own_way),
        RUN(a_device_has_one_vote_where_each_rerun_had_one),
        RUN(trust_doubts_and_software_decide_which_reruns_count),
        RUN(of_many_reruns_on_a_device_only_a_side_that_is_clearly_ahead_counts),
        RUN(no_order_of_reruns_and_doubts_changes_a_level_and_one_host_never_replicates),
        RUN(bad_news_is_confirmed_elsewhere_and_a_campaign_stops_when_reruns_cannot_help),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
