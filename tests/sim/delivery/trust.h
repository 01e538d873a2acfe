/* The double of trust_read.h and trust_write.h: what the queries of trust.sql would do. */
#pragma once

#include "tests/sim/delivery/tables.h"

void model_read_history(const struct tables *tables, int record, struct history *history);
void model_read_trust(const struct tables *tables, struct fleet *fleet); /* Devices and doubts. */
void model_read_inquiries(const struct tables *tables, struct turn *turn);

struct device_row *model_device(struct tables *tables, const struct digest *hash);
void model_set_device(struct tables *tables, const struct device_state *state, bool proven_now);
void model_add_check(struct tables *tables, const struct decision *decision, unsigned records);
void model_add_inquiry(struct tables *tables, const struct inquiry *inquiry);
void model_add_doubt(struct tables *tables, const struct doubt *doubt);
