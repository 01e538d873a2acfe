#include "coordinator/store/array.h"

#include <endian.h>
#include <string.h>

#include "coordinator/store/statement.h"

struct array_header {
    uint32_t dimensions;
    uint32_t has_null; /* The server finds that out itself. */
    uint32_t type;
    uint32_t count;
    uint32_t first_index;
};

static void begin(struct buffer *array, uint32_t type)
{
    const struct array_header header = {htobe32(1), 0, htobe32(type), 0, htobe32(1)};

    if (array->size == 0)
        buffer_append(array, &header, sizeof(header));
}

void array_append(struct buffer *array, uint32_t type, const void *data, size_t size)
{
    const uint32_t length = htobe32(data ? (uint32_t)size : UINT32_MAX);

    begin(array, type);

    struct array_header *header = (struct array_header *)array->data;
    header->count = htobe32(be32toh(header->count) + 1);
    buffer_append(array, &length, sizeof(length));
    buffer_append(array, data, size);
}

void array_add_text(struct array *array, const char *text)
{
    array_append(&array->bytes, TYPE_TEXT, text, text ? strlen(text) : 0);
}

void array_add_integer(struct array *array, int64_t value)
{
    const uint64_t bytes = htobe64((uint64_t)value);

    array_append(&array->bytes, TYPE_INT8, &bytes, sizeof(bytes));
}

struct param array_texts(struct array *array)
{
    begin(&array->bytes, TYPE_TEXT);
    return P_BYTES(array->bytes.data, array->bytes.size);
}

struct param array_integers(struct array *array)
{
    begin(&array->bytes, TYPE_INT8);
    return P_BYTES(array->bytes.data, array->bytes.size);
}

void array_free(struct array *array)
{
    buffer_free(&array->bytes);
}
