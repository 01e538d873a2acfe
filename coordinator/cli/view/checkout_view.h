/* What `package add` says about a whole checkout. docs/reference/sources.md lists the keys. */
#pragma once

#include "coordinator/sources/checkout_import.h"

json_t *checkout_view_json(const struct checkout_import *checkout);
void checkout_view_print(const struct checkout_import *checkout);
