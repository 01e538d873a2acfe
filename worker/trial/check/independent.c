#include "worker/trial/check/independent.h"

#include "worker/trial/check/case_check.h"
#include "worker/trial/check/exhibit.h"
#include "worker/trial/seed.h"

/* The problem's own code may draw on what a trial has done before, and not only on the seed. Other
 * inputs than the solution had would then make it look wrong. */
static bool has_inputs_for_certain(const struct call_tensors *tensors, uint64_t seed)
{
    EACH (input, tensors->resolved->inputs)
        if (input->source == INPUT_CUSTOM)
            return false;
    return tensors->bench->problem->format != FORMAT_KERNELBOT &&
           !(tensors->has_fixed_inputs && seed_varies(seed));
}

/* The trial has passed these very outputs, so a narrow miss is the reference's own noise. */
static int check_exhibit(struct call_tensors *tensors, struct case_check *check, struct error *err)
{
    const struct bench *bench = tensors->bench;
    AUTO(buffer_free) struct buffer outputs = {0};
    uint64_t seed;

    if (exhibit_read(bench->exhibits_folder,
                     (size_t)(tensors->resolved - bench->problem->cases.items), &seed, &outputs,
                     err) < 0) {
        *tensors->status = err->code == ERROR_KERNEL ? RUN_POLICY_VIOLATION : RUN_PASSED;
        return -1;
    }
    if (tensors->operations->load(tensors, &outputs, err) < 0 ||
        case_check_learn(check, tensors, seed_for_check(), err) < 0)
        return -1;
    if (case_check_kept(check, tensors, QUESTION_SEED, seed, err) == 0) {
        while (case_check_wants_more(check))
            if (case_check_learn(check, tensors, seed_for_check(), err) < 0)
                return -1;
        return case_check_conclude(check, tensors->status, err);
    }
    if (!run_status_is_wrong_output(*tensors->status) || has_inputs_for_certain(tensors, seed))
        return -1;
    *tensors->status = RUN_POLICY_VIOLATION;
    return FAIL_WRAP(err,
                     "the solution misled the trial's check, or the seed does not fix the inputs");
}

int independent_check(const struct bench *bench, const struct problem_case *resolved,
                      struct case_result *result, struct error *err)
{
    AUTO(case_check_free) struct case_check check = {bench->device};

    *result = (struct case_result){.status = RUN_PASSED};

    struct call_tensors *tensors = bench->front->open_tensors(
        &(struct call_tensors){NULL, bench, resolved, 0, &result->status}, err);
    const bool passed = tensors && check_exhibit(tensors, &check, err) == 0;
    if (tensors)
        tensors->operations->destroy(tensors);
    if (passed)
        return 0;
    error_wrap(err, "the independent check");
    return measure_lay_blame(bench, result, err);
}
