/* Model workers, which follow docs/reference/protocol.md. Only their spools outlive a crash. */
#pragma once

#include "proto/message.h"
#include "tests/sim/delivery/result.h"

void workers_start(void);
int64_t worker_due_ms(int index);
void worker_step(int index);
void worker_receive(int index, const struct message *message);

void worker_crash(int index, int64_t down_ms);
void worker_stop(int index, int64_t down_ms); /* It hands back what it holds. */
void worker_jump(int index, int64_t span_ms);
bool worker_hang(int index); /* A trial that runs, if there is one, until it is cancelled. */
void worker_pause(int index, int slot, int64_t span_ms);

bool worker_has_started(int index, int64_t attempt); /* And still holds it. */
bool workers_hang(void);
bool worker_is_empty(int index);
const struct model_result *worker_result(int index, int64_t attempt); /* In its spool, or NULL. */
