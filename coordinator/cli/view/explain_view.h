/* Prints what `reprise explain` has found, to the width of the terminal. */
#pragma once

#include "common/json/json_doc.h"

/* `report` is the command's JSON. */
void explain_view_print(const json_t *report);
