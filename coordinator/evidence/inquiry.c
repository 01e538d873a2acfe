/* What the inquiries share. */
#include "coordinator/evidence/inquiry.h"

void inquiry_answer_free(struct inquiry_answer *answer)
{
    free(answer->reruns.items);
    *answer = (struct inquiry_answer){0};
}

double numbers_median(const struct numbers *numbers)
{
    if (numbers->count == 0)
        return 0;
    return samples_statistic(&(struct samples){numbers->items, numbers->count}, STATISTIC_MEDIAN);
}

void numbers_free(struct numbers *numbers)
{
    free(numbers->items);
    *numbers = (struct numbers){0};
}
