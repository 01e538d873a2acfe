/* A call's tensors in PyTorch. Python says where they lie; filling, keeping and comparing them
 * is done here. */
#pragma once

#include "worker/trial/call_tensors.h"

/* The pattern's front is a struct bridge. */
struct call_tensors *tensors_open(const struct call_tensors *pattern, struct error *err);
