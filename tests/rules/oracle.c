/* Answers, with the product's C, the questions that SQL's copies of its rules are also asked. Each
 * line of the input is a JSON object, and each line of the output its answer. */
#include <stdio.h>

#include "coordinator/binding/code.h"
#include "coordinator/schedule/job.h"

static json_t *level_of(const json_t *question)
{
    struct history history = {0};
    size_t index;
    json_t *rerun;

    json_array_foreach (json_doc_at(question, "reruns"), index, rerun)
        *LIST_ADD(&history.reruns) = (struct evidence){
            (enum verdict)text_index(verdict_names, json_doc_text(rerun, "verdict")), true,
            .witness = {json_doc_integer(rerun, "worker", 0), json_doc_digest_at(rerun, "host"),
                        json_doc_digest_at(rerun, "device"),
                        .boot = json_doc_digest_at(rerun, "boot")}};

    const struct standing standing = level_derive(&history);
    free(history.reruns.items);
    if (standing.disputed)
        return json_string("disputed");
    return standing.level >= LEVEL_VERIFIED ? json_string(level_names[standing.level])
                                            : json_null();
}

static json_t *weights(const json_t *question)
{
    json_t *all = json_object();

    (void)question;
    for (enum verdict verdict = 0; verdict_names[verdict]; verdict++)
        json_object_set_new(all, verdict_names[verdict],
                            json_string(weight_names[verdict_weight(verdict)]));
    return all;
}

static json_t *budget(const json_t *question)
{
    return json_boolean(budget_is_spent(json_doc_integer(question, "budget_ms", 0),
                                        json_doc_integer(question, "spent_ms", 0)));
}

static json_t *contradicts(const json_t *question)
{
    const struct record_code stated = record_code_of(json_doc_at(question, "implementation"));
    const json_t *row = json_doc_at(question, "package");
    const struct package_code package = {
        json_doc_text(row, "entry_digest"), json_doc_text(row, "symbol"),
        json_doc_text(row, "tree_digest"), json_doc_text(row, "build_command")};

    return json_boolean(code_contradiction(&stated, &package) != CODE_AGREES);
}

static json_t *reproducible(const json_t *question)
{
    return json_boolean(level_is_reproducible(json_doc_at(question, "run"),
                                              json_doc_at(question, "implementation")));
}

static json_t *group(const json_t *question)
{
    return json_string(
        manifest_comparison_key(json_doc_at(question, "run"), json_doc_at(question, "workload"))
            .text);
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"level",        "weights", "budget", "contradicts",
                                        "reproducible", "group",   NULL};
    static json_t *(*const rules[])(const json_t *) = {level_of,    weights,      budget,
                                                       contradicts, reproducible, group};
    const int rule = argc == 2 ? text_index(names, argv[1]) : -1;

    if (rule < 0)
        return EXIT_FAILURE;
    for (json_t *question; (question = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL));
         json_decref(question)) {
        json_auto_t *answer = rules[rule](question);

        json_dumpf(answer, stdout, JSON_ENCODE_ANY);
        putchar('\n');
    }
    return EXIT_SUCCESS;
}
