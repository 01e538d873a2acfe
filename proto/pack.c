#include "proto/pack.h"

#include <math.h>
#include <msgpack.h>
#include <string.h>

#define DATA_KEY "data"
#define STEPS_KEY "steps"

enum {
    BRIEF_KEY_BYTES = 64
};

static int append(void *frame, const char *bytes, size_t size)
{
    buffer_append(frame, bytes, size);
    return 0;
}

static void write_text(msgpack_packer *packer, const char *text)
{
    msgpack_pack_str(packer, strlen(text));
    msgpack_pack_str_body(packer, text, strlen(text));
}

static void write_value(msgpack_packer *packer, const json_t *value);

static void write_members(msgpack_packer *packer, const json_t *object)
{
    const char *key;
    json_t *child;

    json_object_foreach ((json_t *)object, key, child) {
        write_text(packer, key);
        write_value(packer, child);
    }
}

static void write_value(msgpack_packer *packer, const json_t *value)
{
    if (json_is_object(value)) {
        msgpack_pack_map(packer, json_object_size(value));
        write_members(packer, value);
    } else if (json_is_array(value)) {
        msgpack_pack_array(packer, json_array_size(value));
        for (size_t i = 0; i < json_array_size(value); i++)
            write_value(packer, json_array_get(value, i));
    } else if (json_is_string(value)) {
        write_text(packer, json_string_value(value));
    } else if (json_is_integer(value)) {
        msgpack_pack_int64(packer, json_integer_value(value));
    } else if (json_is_real(value)) {
        msgpack_pack_double(packer, json_real_value(value));
    } else if (json_is_boolean(value)) {
        (json_is_true(value) ? msgpack_pack_true : msgpack_pack_false)(packer);
    } else {
        msgpack_pack_nil(packer);
    }
}

void pack_write(const json_t *object, const struct pack_apart *apart, struct buffer *frame)
{
    msgpack_packer packer;

    msgpack_packer_init(&packer, frame, append);
    msgpack_pack_map(&packer,
                     json_object_size(object) + (apart->data != NULL) + (apart->steps.count > 0));
    write_members(&packer, object);
    if (apart->steps.count > 0) {
        write_text(&packer, STEPS_KEY);
        steps_write(&apart->steps, &packer);
    }
    if (apart->data) {
        write_text(&packer, DATA_KEY);
        msgpack_pack_bin(&packer, apart->data_size);
        msgpack_pack_bin_body(&packer, apart->data, apart->data_size);
    }
}

/* What follows a first byte from C0 to DF: a length of so many bytes, then so many fixed bytes.
 * The length counts bytes, or else the values of an array or the pairs of a map. */
static const struct header {
    uint8_t length_bytes;
    uint8_t fixed_bytes;
    uint8_t values_per_unit;
} headers[32] = {
    [0x04] = {1},       [0x05] = {2},       [0x06] = {4},       [0x07] = {1, 1}, [0x08] = {2, 1},
    [0x09] = {4, 1},    [0x0A] = {0, 4},    [0x0B] = {0, 8},    [0x0C] = {0, 1}, [0x0D] = {0, 2},
    [0x0E] = {0, 4},    [0x0F] = {0, 8},    [0x10] = {0, 1},    [0x11] = {0, 2}, [0x12] = {0, 4},
    [0x13] = {0, 8},    [0x14] = {0, 2},    [0x15] = {0, 3},    [0x16] = {0, 5}, [0x17] = {0, 9},
    [0x18] = {0, 17},   [0x19] = {1},       [0x1A] = {2},       [0x1B] = {4},    [0x1C] = {2, 0, 1},
    [0x1D] = {4, 0, 1}, [0x1E] = {2, 0, 2}, [0x1F] = {4, 0, 2},
};

/* msgpack-c allocates what a header declares before it reads the content, so that five bytes can
 * ask for 128 GiB. This passes only a frame that holds exactly one whole value. */
static bool is_whole(const uint8_t *bytes, size_t size, size_t *values)
{
    uint64_t owed = 1;
    uint64_t at = 0;

    while (owed > 0) {
        if (at > size || owed > size - at)
            return false;
        const uint8_t first = bytes[at++];
        owed--;
        ++*values;
        if (first >= 0x80 && first < 0xA0) {
            owed += (uint64_t)(first & 0x0F) * (first < 0x90 ? 2 : 1);
        } else if (first >= 0xA0 && first < 0xC0) {
            at += first & 0x1FU;
        } else if (first >= 0xC0 && first < 0xE0) {
            const struct header *header = &headers[first - 0xC0];
            uint64_t length = 0;

            if (header->length_bytes > size - at)
                return false;
            for (int i = 0; i < header->length_bytes; i++)
                length = length << 8 | bytes[at++];
            owed += length * header->values_per_unit;
            at += header->fixed_bytes + (header->values_per_unit ? 0 : length);
        }
    }
    return at == size;
}

/* Without a NUL. */
static bool is_text(const msgpack_object *value)
{
    const msgpack_object_str *text = &value->via.str;

    return value->type == MSGPACK_OBJECT_STR && !(text->size && memchr(text->ptr, 0, text->size));
}

static json_t *read_value(const msgpack_object *value);

static json_t *read_map(const msgpack_object_map *map)
{
    json_t *object = json_object();

    for (uint32_t i = 0; i < map->size; i++) {
        const msgpack_object_str *key = &map->ptr[i].key.via.str;
        char brief[BRIEF_KEY_BYTES];

        if (!is_text(&map->ptr[i].key))
            continue;

        AUTO_FREE char *longer = key->size < sizeof(brief) ? NULL : xrealloc(NULL, key->size + 1);
        char *text = longer ? longer : brief;
        memcpy(text, key->size ? key->ptr : "", key->size);
        text[key->size] = '\0';
        /* It refuses a key that is no UTF-8. */
        json_object_set_new(object, text, read_value(&map->ptr[i].val));
    }
    return object;
}

/* msgpack-c limits the nesting to 32 levels. */
static json_t *read_value(const msgpack_object *value)
{
    json_t *read = NULL;

    switch (value->type) {
    case MSGPACK_OBJECT_BOOLEAN:
        return json_boolean(value->via.boolean);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        return value->via.u64 <= INT64_MAX ? json_integer((json_int_t)value->via.u64)
                                           : json_real((double)value->via.u64);
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return json_integer(value->via.i64);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return isfinite(value->via.f64) ? json_real(value->via.f64) : json_null();
    case MSGPACK_OBJECT_ARRAY:
        read = json_array();
        for (uint32_t i = 0; i < value->via.array.size; i++)
            json_array_append_new(read, read_value(&value->via.array.ptr[i]));
        return read;
    case MSGPACK_OBJECT_MAP:
        return read_map(&value->via.map);
    default:
        if (is_text(value))
            read = json_stringn(value->via.str.size ? value->via.str.ptr : "", value->via.str.size);
        return read ? read : json_null();
    }
}

static bool has_key(const msgpack_object_kv *member, const char *key)
{
    return member->key.type == MSGPACK_OBJECT_STR && member->key.via.str.size == strlen(key) &&
           memcmp(member->key.via.str.ptr, key, strlen(key)) == 0;
}

/* Leaves nil in the steps' place. */
static int take_apart(const msgpack_object_map *map, struct pack_apart *apart, struct error *err)
{
    for (msgpack_object_kv *member = map->ptr; member && member < map->ptr + map->size; member++) {
        msgpack_object *value = &member->val;

        if (has_key(member, DATA_KEY) && value->type == MSGPACK_OBJECT_BIN && !apart->data) {
            apart->data = value->via.bin.size > 0 ? value->via.bin.ptr : "";
            apart->data_size = value->via.bin.size;
        } else if (has_key(member, STEPS_KEY) && value->type != MSGPACK_OBJECT_NIL) {
            if (steps_read(value, &apart->steps, err) < 0)
                return -1;
            value->type = MSGPACK_OBJECT_NIL;
        }
    }
    return 0;
}

json_t *pack_read(const void *frame, size_t size, struct pack_apart *apart, struct error *err)
{
    msgpack_unpacked unpacked;
    json_t *object = NULL;
    size_t values = 0;
    const bool whole = is_whole(frame, size, &values);

    msgpack_unpacked_init(&unpacked);
    if (whole && values > PACK_VALUES_MAX) {
        error_set(err, ERROR_FAILED, "the frame has more than the limit of %d values",
                  PACK_VALUES_MAX);
    } else if (!whole ||
               msgpack_unpack_next(&unpacked, frame, size, NULL) != MSGPACK_UNPACK_SUCCESS) {
        error_set(err, ERROR_FAILED, "the frame is not one whole msgpack value");
    } else if (unpacked.data.type != MSGPACK_OBJECT_MAP) {
        error_set(err, ERROR_FAILED, "the frame is not a msgpack map");
    } else if (take_apart(&unpacked.data.via.map, apart, err) == 0) {
        object = read_map(&unpacked.data.via.map);
    }
    msgpack_unpacked_destroy(&unpacked);
    return object;
}
