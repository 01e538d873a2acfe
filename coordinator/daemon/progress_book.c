#include "coordinator/daemon/progress_book.h"

#include <math.h>
#include <string.h>

enum {
    WAIT_MS_MIN = 100, /* Also between two looks at all the pages. */
    WAIT_MS_FOR_EACH_PAGE = 2,
    START_WAIT_MS_MAX = 2000,
    PAGE_STEPS_MAX = 256,
    STEP_TEXT_BYTES_MAX = sizeof(struct step_report) + 128, /* Its words, and five numbers. */
};

struct heard_step {
    struct step_report step;
    int64_t at_ms;
};

/* One attempt's. */
struct progress_page {
    int64_t attempt;
    int64_t due_ms;
    int64_t started_ms; /* If its first trial is among these steps; or 0. */
    LIST(struct heard_step) steps;
    UT_hash_handle hh;
};

static struct progress_page *find(const struct progress_book *book, int64_t attempt)
{
    struct progress_page *page = NULL;

    HASH_FIND(hh, book->pages, &attempt, sizeof(attempt), page);
    return page;
}

static void drop(struct progress_book *book, struct progress_page *page)
{
    HASH_DEL(book->pages, page);
    free(page->steps.items);
    free(page);
}

void progress_book_free(struct progress_book *book)
{
    while (book->pages)
        drop(book, book->pages);
}

static void hasten(struct progress_book *book, struct progress_page *page, int64_t due_ms)
{
    page->due_ms = due_ms < page->due_ms ? due_ms : page->due_ms;
    book->due_ms = due_ms < book->due_ms ? due_ms : book->due_ms;
}

static struct progress_page *open_page(struct progress_book *book, int64_t attempt, int64_t now_ms)
{
    struct progress_page *page = find(book, attempt);

    if (page)
        return page;
    if (!book->pages)
        book->due_ms = INT64_MAX;
    page = xcalloc(1, sizeof(*page));
    *page = (struct progress_page){attempt, INT64_MAX};
    HASH_ADD(hh, book->pages, attempt, sizeof(attempt), page);
    hasten(book, page,
           now_ms + WAIT_MS_MIN + (int64_t)HASH_COUNT(book->pages) * WAIT_MS_FOR_EACH_PAGE);
    return page;
}

void progress_book_hear(struct progress_book *book, struct lease *lease,
                        const struct step_report *step, struct turn *turn)
{
    if (step->sequence <= lease->sequence)
        return;

    struct progress_page *page = open_page(book, lease->attempt, turn->now_ms);
    const int phase = lease->started_ms ? -1 : text_index(phase_names, step->phase);

    lease->sequence = step->sequence;
    *LIST_ADD(&page->steps) = (struct heard_step){*step, turn->now_ms};
    if (page->steps.count >= PAGE_STEPS_MAX)
        hasten(book, page, turn->now_ms);
    if (phase >= PHASE_BUILT && !lease->built_ms)
        lease->built_ms = turn->now_ms;
    if (phase >= PHASE_STARTED) {
        lease->started_ms = page->started_ms = turn->now_ms;
        *LIST_ADD(&turn->started) = lease->attempt;
        hasten(book, page, turn->now_ms + START_WAIT_MS_MAX);
    }
}

int64_t progress_book_due_ms(const struct progress_book *book)
{
    return book->pages ? book->due_ms : INT64_MAX;
}

/* printf() would take longer than all else that a step costs. */
static char *put_number(char *at, uint64_t number)
{
    char digits[20];
    size_t count = 0;

    do {
        digits[count++] = (char)('0' + number % 10);
    } while (number /= 10);
    while (count > 0)
        *at++ = digits[--count];
    return at;
}

/* As the view progress_step reads them. */
static void write_earlier(const struct progress_page *page, const struct heard_step *last,
                          struct buffer *text)
{
    for (const struct heard_step *heard = page->steps.items; heard < last; heard++) {
        const struct step_report *step = &heard->step;
        char entry[STEP_TEXT_BYTES_MAX];
        char *at = stpcpy(entry, text->size > 0 ? ",[" : "[[");

        at = stpcpy(put_number(at, (uint64_t)step->sequence), ",\"");
        at = stpcpy(stpcpy(at, step->phase), "\",");
        at = stpcpy(put_number(at, (uint64_t)step->trial), ",");
        at = stpcpy(put_number(at, (uint64_t)step->case_index), ",\"");
        at = stpcpy(stpcpy(at, step->status), "\",");
        at = stpcpy(put_number(at, (uint64_t)llround(1000 * step->latency_ns)), ",");
        at = stpcpy(put_number(at, (uint64_t)(last->at_ms - heard->at_ms)), "]");
        buffer_append(text, entry, (size_t)(at - entry));
    }
    if (text->size > 0)
        buffer_puts(text, "]");
}

static void write_page(struct progress_book *book, struct progress_page *page, int64_t now_ms,
                       struct batch *batch)
{
    const struct heard_step *last = &page->steps.items[page->steps.count - 1];
    const struct step_report *step = &last->step;
    AUTO(buffer_free) struct buffer earlier = {0};

    write_earlier(page, last, &earlier);
    batch_add_row(batch, SQL_PROGRESS_ADD, P_INTEGER(page->attempt), P_INTEGER(step->sequence),
                  P_TEXT(step->phase), P_INTEGER(step->trial), P_INTEGER(step->case_index),
                  P_TEXT(step->status), P_NUMBER(step->latency_ns), P_INTEGER(now_ms - last->at_ms),
                  P_TEXT(earlier.data),
                  P_INTEGER(page->started_ms ? now_ms - page->started_ms : -1));
    drop(book, page);
}

void progress_book_write(struct progress_book *book, const struct turn *turn, struct batch *batch)
{
    struct progress_page *page;
    struct progress_page *next;

    EACH (decision, turn->decisions) {
        if (decision->kind != DECISION_END_ATTEMPT || !(page = find(book, decision->attempt)))
            continue;
        page->started_ms = 0; /* It is written with the ending. */
        write_page(book, page, turn->now_ms, batch);
    }
    if (turn->now_ms < progress_book_due_ms(book))
        return;
    book->due_ms = INT64_MAX;
    HASH_ITER (hh, book->pages, page, next) {
        if (page->due_ms <= turn->now_ms)
            write_page(book, page, turn->now_ms, batch);
        else
            hasten(book, page, page->due_ms);
    }
    if (book->due_ms < turn->now_ms + WAIT_MS_MIN)
        book->due_ms = turn->now_ms + WAIT_MS_MIN;
}
