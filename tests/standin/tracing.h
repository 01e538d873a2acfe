/* What the stand-in CUPTI needs to know of the stand-in driver, beside its activities. */
#pragma once

#include <stdbool.h>

bool standin_gpu_is_idle(void);
