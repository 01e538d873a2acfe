/* The system calls that a confined program may not make, and those that go to the broker. */
#pragma once

#include "common/base/error.h"

/* Filters this process for good. Returns the broker's descriptor, or -1 with errno set. */
MUST_CHECK int filter_enter(void);
