/* The arguments of a call that waits for the broker. */
#pragma once

#include "worker/sandbox/warden/broker.h"

/* The letters of a call's arguments. */
enum {
    PROCESS = 'i',
    FOLDER = 'd', /* A descriptor: the file itself, or where its path starts. */
    PATH = 'p',
    NEW_FOLDER = 'D',
    NEW_PATH = 'P',
    FLAGS = 'f',
    VALUE = 'v'
};

struct brokered_request {
    struct broker *broker;
    const struct brokered_call *call;
    struct seccomp_notif notice;
};

uint64_t caller_argument(const struct brokered_request *request, char letter, uint64_t otherwise);

/* Returns how many bytes there were before unmapped memory. */
size_t caller_read(const struct brokered_request *request, uint64_t address, void *into,
                   size_t size);

/* A path that leads us where the caller's leads it, for us to free; or NULL. */
char *caller_path(const struct brokered_request *request, char folder_letter, char letter);
