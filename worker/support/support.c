#include "worker/support/support.h"

#define SUPPORT_OF(ID, name, ...) &name##_support,

const struct device_support *const device_support[] = {EACH_DEVICE_KIND(SUPPORT_OF)};
