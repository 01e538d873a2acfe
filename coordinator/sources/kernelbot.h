/* Adding a whole checkout of reference-kernels. */
#pragma once

#include "coordinator/sources/checkout_import.h"

/* Pairs each record's fetched submission with its task: as it was on the record's date where the
 * checkout's history has it, and else as it is. */
MUST_CHECK int kernelbot_import(struct checkout_import *checkout, struct error *err);
