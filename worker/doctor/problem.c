#include <stdarg.h>
#include <stdio.h>

#include "worker/doctor/doctor.h"

static json_t *PRINTF(1, 0) format_text(const char *format, va_list arguments)
{
    char text[4096];

    (void)vsnprintf(text, sizeof(text), format, arguments); /* A message may lose its end. */
    return json_doc_clean_text(text);
}

json_t *doctor_problem(json_t *problems, const char *code, const char *remedy, const char *why, ...)
{
    va_list arguments;

    va_start(arguments, why);
    json_t *problem = json_pack("{ss so ss s[]}", "code", code, "why", format_text(why, arguments),
                                "remedy", remedy, "commands");
    va_end(arguments);
    json_array_append_new(problems, problem);
    return problem;
}

void doctor_suggest(json_t *problem, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_array_append_new(json_doc_at(problem, "commands"), format_text(format, arguments));
    va_end(arguments);
}
