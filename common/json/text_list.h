/* A view of a checked JSON list of texts, for structs that are decoded without copying. */
#pragma once

#include "common/json/json_doc.h"

/* Empty when zeroed. */
struct text_list {
    json_t *list;
};

static inline size_t text_list_count(struct text_list texts)
{
    return json_array_size(texts.list);
}

static inline const char *text_list_at(struct text_list texts, size_t index)
{
    return json_string_value(json_array_get(texts.list, index));
}

static inline bool text_list_has(struct text_list texts, const char *text)
{
    return json_doc_has_text(texts.list, text);
}
