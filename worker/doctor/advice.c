#include "worker/doctor/advice.h"

#define ADVICE_OF(ID, name, ...) &name##_advice,

const struct device_advice *const device_advice[] = {EACH_DEVICE_KIND(ADVICE_OF)};
