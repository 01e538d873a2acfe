#include "coordinator/store/array.h"

#include <endian.h>
#include <string.h>

#include "coordinator/store/statement.h"

struct header {
    uint32_t dimensions;
    uint32_t flags;
    uint32_t type;
    uint32_t count;
    uint32_t first_index;
};

static void leave_room_for_header(struct array *array)
{
    if (array->bytes.size == 0)
        buffer_append(&array->bytes, &(struct header){0}, sizeof(struct header));
}

static void add(struct array *array, const void *data, size_t size)
{
    const uint32_t length = htobe32(data ? (uint32_t)size : UINT32_MAX);

    leave_room_for_header(array);
    buffer_append(&array->bytes, &length, sizeof(length));
    buffer_append(&array->bytes, data, size);
    array->count++;
}

void array_add_text(struct array *array, const char *text)
{
    add(array, text, text ? strlen(text) : 0);
}

void array_add_integer(struct array *array, int64_t value)
{
    const uint64_t bytes = htobe64((uint64_t)value);

    add(array, &bytes, sizeof(bytes));
}

static struct param finish(struct array *array, uint32_t type)
{
    const struct header header = {htobe32(1), 0, htobe32(type), htobe32((uint32_t)array->count),
                                  htobe32(1)};

    leave_room_for_header(array);
    memcpy(array->bytes.data, &header, sizeof(header));
    return P_BYTES(array->bytes.data, array->bytes.size);
}

struct param array_texts(struct array *array)
{
    return finish(array, TYPE_TEXT);
}

struct param array_integers(struct array *array)
{
    return finish(array, TYPE_INT8);
}

void array_free(struct array *array)
{
    buffer_free(&array->bytes);
    array->count = 0;
}
