/* The system calls that a confined program may not make, and those that go to the broker. */
#pragma once

#include "common/base/error.h"

/* Filters this process for good. Returns the broker's descriptor, or -1 with errno set. The broker
 * is not there yet for the execve() that has these arguments. */
MUST_CHECK int filter_enter(const void *first_argv);
