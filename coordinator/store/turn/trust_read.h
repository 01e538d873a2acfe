/* A turn's reading of devices, doubts and inquiries. Each takes the rows of the query that it
 * names.
 */
#pragma once

#include "coordinator/schedule/turn.h"
#include "coordinator/store/batch.h"

void trust_read_devices(const struct rows *rows, struct fleet *fleet); /* SQL_TRUST_DEVICES */
void trust_read_doubts(const struct rows *rows, struct fleet *fleet);  /* SQL_TRUST_DOUBTS */
void trust_read_inquiries(const struct rows *rows, struct turn *turn); /* SQL_INQUIRIES_TAKE */
