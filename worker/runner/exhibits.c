#include "worker/runner/exhibits.h"

#include <stdio.h>
#include <string.h>

#include "common/base/file.h"

/* The lowest score is drawn. Honest trials differ by little, so chance decides among them; but a
 * trial that gains more than this by cheating is certain to be drawn. */
#define CHANCE_SHARE 0.02

static double score_of(double value_ns)
{
    uint32_t secret;

    random_bytes(&secret, sizeof(secret));
    return value_ns * (1 + CHANCE_SHARE * secret / UINT32_MAX);
}

int exhibits_offer(struct exhibits *exhibits, const struct trial_event *event, double value_ns,
                   const char *trial_folder, const char *kept_folder, struct error *err)
{
    AUTO_FREE char *offered = xasprintf("%s/%zu", trial_folder, event->case_index);
    AUTO_FREE char *kept = xasprintf("%s/%zu", kept_folder, event->case_index);
    AUTO_FREE char *digest = xasprintf("%s" EXHIBIT_DIGEST_SUFFIX, kept);
    const double score = score_of(value_ns);

    while (exhibits->scores.count <= event->case_index)
        *LIST_ADD(&exhibits->scores) = 0;

    double *best = &exhibits->scores.items[event->case_index];
    if (*best > 0 && *best < score) {
        file_remove_tree(offered);
        return 0;
    }
    *best = score;
    file_remove_tree(kept);
    /* If the package has made away with it, the check misses it and says so. */
    (void)rename(offered, kept);
    return file_write(digest, event->exhibit.text, strlen(event->exhibit.text), err);
}

void exhibits_free(struct exhibits *exhibits)
{
    free(exhibits->scores.items);
    *exhibits = (struct exhibits){0};
}
