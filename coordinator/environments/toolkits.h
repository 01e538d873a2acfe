/* The CUDA toolkits of an image. A toolkit takes gigabytes, so there is one for each major version.
 */
#pragma once

#include "coordinator/environments/recipe.h"

/* Of a recipe whose environments have their records. */
void toolkits_choose(struct recipe *recipe, const struct plans *plans);
