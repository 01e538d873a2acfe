/* A recipe as a folder, from which `install` or a container build makes the environments. */
#pragma once

#include "coordinator/environments/recipe.h"

const char *recipe_base_image(struct recipe *recipe); /* The recipe owns it. */

MUST_CHECK int recipe_write(struct recipe *recipe, const char *folder, struct error *err);
