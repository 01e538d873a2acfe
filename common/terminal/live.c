#include "common/terminal/live.h"

#include <string.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

static FILE *stream_of(const struct live *live)
{
    return live->out ? live->out : stderr;
}

struct terminal live_terminal(const struct live *live)
{
    return terminal_of(fileno(stream_of(live)));
}

/* In one write, so that neither the eye nor a signal comes between its parts. */
static void emit(const struct live *live, const char *text)
{
    (void)fflush(stream_of(live));
    dprintf(fileno(stream_of(live)), "%s", text);
}

void live_draw(struct live *live, const char *text)
{
    AUTO(buffer_free) struct buffer frame = {0};
    const size_t rows = live_terminal(live).rows;
    const bool several = live->lines > 1 || *text_next_line(text);

    /* A line that wrapped would put the count of lines out. */
    buffer_puts(&frame, several ? WRAP_OFF : "");
    for (live->lines = 0; *text && live->lines < rows; text = text_next_line(text))
        buffer_printf(&frame, "%s" ERASE_LINE "%.*s", live->lines++ ? "\n" : "",
                      (int)strcspn(text, "\n"), text);
    buffer_puts(&frame, several ? "\033[J" WRAP_ON : "");
    if (live->lines > 1)
        buffer_printf(&frame, "\033[%zuA\r", live->lines - 1);
    emit(live, buffer_text(&frame));
}

void live_end(struct live *live)
{
    if (live->lines > 0)
        emit(live, live->lines > 1 ? LIVE_ERASE : ERASE_LINE);
    live->lines = 0;
}

void live_say(const char *line)
{
    AUTO_FREE char *clean = text_clean(line, strlen(line), "");

    fprintf(stderr, "%s%s\n", terminal_of(STDERR_FILENO).redraws ? ERASE_LINE : "", clean);
}
