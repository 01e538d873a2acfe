#include "common/base/shelf.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

size_t shelf_put(struct shelf *shelf, const char *text, size_t size)
{
    struct shelved *item = LIST_ADD(shelf);

    if (shelf->fd == 0)
        shelf->fd = open(getenv("TMPDIR") ?: "/tmp", O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    *item = (struct shelved){size, shelf->end};
    if (shelf->fd > 0 && pwrite(shelf->fd, text, size, shelf->end) == (ssize_t)size)
        shelf->end += (off_t)size;
    else
        item->held = xmemdup(text, size);
    return shelf->count - 1;
}

void shelf_get(const struct shelf *shelf, size_t place, struct buffer *text)
{
    const struct shelved *item = &shelf->items[place];

    if (item->held) {
        buffer_append(text, item->held, item->size);
    } else if (pread(shelf->fd, buffer_extend(text, item->size), item->size, item->offset) !=
               (ssize_t)item->size) {
        perror("cannot read a temporary file");
        abort();
    }
}

void shelf_free(struct shelf *shelf)
{
    EACH (item, *shelf)
        free(item->held);
    free(shelf->items);
    if (shelf->fd > 0)
        close(shelf->fd);
    *shelf = (struct shelf){0};
}
