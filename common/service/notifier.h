/* Tells systemd how a daemon fares. Outside a unit of Type=notify, all of this does nothing. */
#pragma once

#include "common/service/loop.h"

struct notifier {
    int64_t watchdog_ms; /* 0 without a watchdog. */
    int64_t fed_ms;
    char status[256];
};

void notifier_extend_start(int64_t span_ms);    /* Asks for so long from now, before it is ready. */
void notifier_ready(struct notifier *notifier); /* After the start, and after each reload. */
void notifier_reloading(void);
void notifier_stopping(void);

/* The line that `systemctl status` shows. It is sent only when it changes. */
void notifier_status(struct notifier *notifier, const char *text);

/* Call it from the loop itself, each turn: a daemon whose loop is stuck is then restarted. */
void notifier_feed(struct notifier *notifier, struct loop *loop);
