#include "coordinator/admin/product.h"

#include <string.h>

#include "common/textfile/suggest.h"

static const char *const makers[] = {"NVIDIA ", "AMD Instinct "};

int product_list(struct store *store, bool devices, struct strings *names, struct error *err)
{
    json_auto_t *table = store_ask(store, err, SQL_PRODUCTS_LIST);
    json_auto_t *recorded =
        table ? store_ask(store, err, SQL_HINT_VALUES, P_TEXT("hardware")) : NULL;
    size_t index;
    json_t *row;

    json_array_foreach (table, index, row) {
        const json_t *listed = json_doc_at(row, "devices");

        strings_add(names, json_doc_text(row, "product"));
        for (size_t i = 0; devices && i < json_array_size(listed); i++)
            strings_add(names, json_string_value(json_array_get(listed, i)));
    }
    json_array_foreach (recorded, index, row)
        strings_add(names, json_doc_text(row, "name"));
    return recorded ? 0 : -1;
}

static const char *without_maker(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(makers); i++)
        if (strncasecmp(name, makers[i], strlen(makers[i])) == 0)
            return name + strlen(makers[i]);
    return name;
}

const char *product_find(const char *word, const struct strings *names, struct error *err)
{
    AUTO(strings_free) struct strings models = {0};

    EACH (name, *names)
        if (text_equal(word, *name))
            return *name;
    EACH (name, *names) {
        if (strcasecmp(word, *name) == 0 || strcasecmp(word, without_maker(*name)) == 0)
            return *name;
        strings_add(&models, without_maker(*name));
    }

    const struct suggestion nearest = suggest(without_maker(word), &models);
    error_set(err, ERROR_NOT_FOUND,
              "the hardware '%.200s' is in neither `reprise hardware list` nor any record%s", word,
              *nearest.text ? nearest.text : "; check its spelling, or import its records");
    return NULL;
}
