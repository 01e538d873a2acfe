#include "coordinator/admin/product.h"

#include <string.h>

#include "common/textfile/suggest.h"

static const char *const makers[] = {"NVIDIA ", "AMD Instinct "};

const struct field product_fields[] = TABLE_OF(FIELD(product, product), FIELD(product, devices));

int product_list(struct store *store, bool devices, struct strings *names, struct error *err)
{
    AUTO(arena_clear) struct arena arena = {0};
    LIST(struct product) table = {0};
    struct strings recorded = {0};
    AUTO_BATCH(batch);

    batch_read(batch, ALL_ROWS(&arena, product_fields, &table), SQL_PRODUCTS_LIST);
    batch_read(batch, ALL_VALUES(&arena, "name", &recorded), SQL_HINT_VALUES, P_TEXT("hardware"));
    if (store_run(store, batch, err) < 0)
        return -1;
    EACH (row, table) {
        strings_add(names, row->product);
        if (devices)
            strings_extend(names, &row->devices);
    }
    strings_extend(names, &recorded);
    return 0;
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
