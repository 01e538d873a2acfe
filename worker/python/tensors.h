/* Sets whose tensors are PyTorch's. Python says where they lie; filling, keeping and comparing them
 * is done here. */
#pragma once

#include "worker/trial/call_tensors.h"

/* The pattern's front is a struct bridge. */
struct set *tensors_open(const struct set *pattern, struct error *err);
