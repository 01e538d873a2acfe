#pragma once

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

enum error_code {
    ERROR_FAILED,    /* Refused or failed, for a reason that only the text tells. */
    ERROR_USAGE,     /* The command line is wrong. */
    ERROR_NOT_FOUND, /* A file or a database object does not exist. */
    ERROR_DATA,      /* A value or a file's content is refused, and would be again. */
    ERROR_NO_MEMORY, /* A device has too little memory. */
    ERROR_KERNEL,    /* Kernel code, and not the machine, is at fault. */
    ERROR_NOT_READY, /* A device is there, and cannot be used yet. */
};

struct error {
    enum error_code code;
    char text[2048];
};

void error_set(struct error *err, enum error_code code, const char *format, ...) PRINTF(3, 4);

/* Appends the text of errno. ENOENT becomes ERROR_NOT_FOUND. */
void error_set_errno(struct error *err, const char *format, ...) PRINTF(2, 3);

/* Puts "context: " before the text, and keeps the code. */
void error_wrap(struct error *err, const char *format, ...) PRINTF(2, 3);

/* The same as expressions of value -1, for `return FAIL(err, ...)`. */
#define FAIL(err, ...) (error_set(err, ERROR_FAILED, __VA_ARGS__), -1)
#define FAIL_AS(err, code, ...) (error_set(err, code, __VA_ARGS__), -1)
#define FAIL_ERRNO(err, ...) (error_set_errno(err, __VA_ARGS__), -1)
#define FAIL_WRAP(err, ...) (error_wrap(err, __VA_ARGS__), -1)
