/* An export's trust in devices and its doubts: what they do to its reruns, and whether the reruns
 * that they name show them. */
#pragma once

#include "coordinator/audit/audit.h"

void grounds_begin(struct audit *audit); /* Before any finding. */

/* The finding as the rules take it, marked by trust and doubts. It is kept if one of them names it.
 */
struct evidence grounds_evidence(struct audit *audit, const struct finding *finding);

/* Whether the rerun counts only because an operator has lifted a doubt, which it then notes. */
bool grounds_were_lifted(struct audit *audit, const struct finding *finding,
                         const struct evidence *rerun);

/* These two come after all findings. The second takes another export's doubt. */
void grounds_check(struct audit *audit);
bool grounds_bear_on(struct audit *audit, const struct stated_doubt *doubt);
