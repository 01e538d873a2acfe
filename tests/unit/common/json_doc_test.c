/* JSON, its RFC 8785 form, YAML, and the rules that documents are held against. */
#include <string.h>

#include "common/json/yaml_doc.h"
#include "tests/unit/support/sample.h"

static json_t *parse(const char *text, struct error *err)
{
    return sample_take(json_doc_parse(sample_quote(text), strlen(text), 1, err));
}

static json_t *parse_yaml(const char *text, struct error *err)
{
    return sample_take(yaml_doc_parse(text, strlen(text), err));
}

static const char *nested(size_t levels)
{
    return sample_text("%s%s", sample_repeat("[", levels), sample_repeat("]", levels));
}

TEST(canonical_numbers_are_written_as_ecmascript_does)
{
    static const struct {
        double number;
        const char *text;
    } rows[] = {
        {-0.0, "0"},
        {-4.50, "-4.5"},
        {0.1 + 0.2, "0.30000000000000004"},
        {1e-6, "0.000001"},
        {1e-7, "1e-7"},
        {1e20, "100000000000000000000"},
        {1e21, "1e+21"},
        {1e23, "1e+23"},
        {0x1p53, "9007199254740992"},
        {0x1p68, "295147905179352830000"},
        {0x1p-1074, "5e-324"},
        {0x1.fffffffffffffp1023, "1.7976931348623157e+308"},
        /* The nearest decimal of 16 digits misses these, and the next one does not. */
        {0x1p-44, "5.684341886080802e-14"},
        {0x1p89, "6.189700196426902e+26"},
    };

    EACH (row, ROWS(rows))
        assert_string_equal(sample_canonical(sample_take(json_real(row->number))), row->text);
}

TEST(canonical_keys_sort_by_utf16_and_only_what_must_be_is_escaped)
{
    assert_string_equal(
        sample_canonical(sample_json(
            "{'\uFB33': 1, '\U0001F600': 2, 'ö': 3, 'aa': 4, 'a': 5, 'B': {'b': [], '': {}}}")),
        sample_quote("{'B':{'':{},'b':[]},'a':5,'aa':4,'ö':3,'\U0001F600':2,'\uFB33':1}"));
    assert_string_equal(
        sample_canonical(
            sample_json("['\\u0008\\u000c\\n\\r\\t\\u001F\\u007f\\/\\\\\\'\\u20ac', null, true]")),
        sample_quote("['\\b\\f\\n\\r\\t\\u001f\x7f/\\\\\\'€',null,true]"));
}

TEST(bad_json_is_refused_with_its_line)
{
    struct error err;

    assert_refused(MADE(parse("{'a': 1,\n'a': 2}", &err)), "line 2: invalid JSON: duplicate");
    assert_refused(MADE(parse("{\n\n'a': [1,", &err)), "line 3: invalid JSON, cut off");
    assert_refused(MADE(parse("['\xff']", &err)), "line 1: invalid JSON");
    assert_refused(MADE(parse("{'a': [1,\n ]}", &err)), "line 2: invalid JSON: remove the comma");
    assert_refused(MADE(parse("{'a': 1, }", &err)), "remove the comma");
    assert_refused(MADE(parse("{'a': }", &err)), "unexpected token");
    assert_refused(MADE(parse("{'a': 1 // mine\n}", &err)), "JSON has no comments");
    assert_refused(MADE(parse("['\\u0000']", &err)), "no text may hold");
    assert_done(MADE(parse("[100000000000000000000]", &err)));
}

TEST(nesting_ends_at_64_levels)
{
    struct error err;

    assert_done(MADE(parse(nested(64), &err)));
    assert_refused(MADE(parse(nested(65), &err)), "limit of 64 levels");
    assert_refused(MADE(parse(nested(100000), &err)), "limit of 64 levels");
    assert_done(MADE(parse_yaml(nested(64), &err)));
    assert_refused(MADE(parse_yaml(nested(65), &err)), "limit of 64 levels");
    assert_refused(MADE(parse_yaml(sample_text("- &deep %s\n- [*deep]", nested(63)), &err)),
                   "line 2: nested deeper");
}

TEST(yaml_has_the_types_of_the_core_schema)
{
    static const char *const rows[][2] = {
        {"[no, on, y, True, FALSE, tRue]", "[['no','on','y',true,false,'tRue']]"},
        {"{a: ~, b: , c: Null, d: 'null'}", "[{'a':null,'b':null,'c':null,'d':'null'}]"},
        {"[010, 0o10, 0x1F, +1, 1e3, .5, 1.]", "[[10,8,31,1,1000,0.5,1]]"},
        {"[1_000, 0b1, 1e, ., '12', !!str 12]", "[['1_000','0b1','1e','.','12','12']]"},
        {"- 2026-08-01T12:00:00Z\n- 1:30", "[['2026-08-01T12:00:00Z','1:30']]"},
        {"a: &x {b: 1}\nc: *x", "[{'a':{'b':1},'c':{'b':1}}]"},
        {"---\n---\n1: x\n---\nb: |\n  2\n", "[{'1':'x'},{'b':'2\\n'}]"},
    };
    struct error err;

    EACH (row, ROWS(rows)) {
        const json_t *documents = parse_yaml((*row)[0], &err);

        assert_done(MADE(documents));
        assert_string_equal(sample_canonical(documents), sample_quote((*row)[1]));
    }
}

TEST(yaml_that_json_cannot_say_is_refused_with_its_line)
{
    static const char *const rows[][2] = {
        {"a: 1\nb: 2\n'a': 3", "line 3: duplicate key a"},
        {"a: 1\nb: -.inf", "line 2: not a finite number"},
        {"a: 1e999", "not a finite number"},
        {"a: !!binary AA==", "tags are not allowed"},
        {"a: !!set {}", "tags are not allowed"},
        {"[a]: 1", "a key must be text"},
        {"a: &x [*x]", "unknown alias *x"},
        {"a: &x 1\n---\nb: *x", "line 3: unknown alias"},
        {"a: \"\\0\"", "NUL"},
        {"a: 1\n\tb: 2", "line 2: invalid YAML"},
        {"a: 1\nb: 2\nc: \xff", "line 3: invalid YAML"},
    };
    const char *multiplied =
        sample_text("- &a %s\n- [%s]", sample_repeat("x", 1 << 20), sample_repeat("*a,", 16));
    struct error err;

    EACH (row, ROWS(rows))
        assert_refused(MADE(parse_yaml((*row)[0], &err)), (*row)[1]);
    assert_refused(MADE(parse_yaml(multiplied, &err)), "limit of 16 MiB");
}

TEST(a_shape_names_the_path_of_the_bad_value)
{
    const struct json_schema *shape =
        OBJECT(MUST("list", LIST_OF(OBJECT(MUST("n", INTEGER_IN(1, 9))), 1, 2)),
               MAY("map", MAP_OF(TEXT_UP_TO(2), ONE_OF("x", "y"))),
               MAY("open", OPEN_OBJECT(MAY("at", &schema_instant))));
    static const char *const rows[][2] = {
        {"map={'éé': 'x'}; open={'at': null, 'more': 1}", "done"},
        {"open={'at': '2028-02-29T23:59:59.5Z'}", "done"},
        {"open={'at': '2100-02-29T00:00:00Z'}", "open.at: expected a UTC time"},
        {"list=", "list: this field is required"},
        {"list=[]", "list: has 0 items"},
        {"list=[{'n': 1}, {'n': 10}]", "list[1].n: expected at most 9, found 10"},
        {"list.0.n=1.5", "list[0].n: expected an integer"},
        {"list.0.m=1", "list[0].m: unknown field"},
        {"map=null", "map: expected an object"},
        {"map={'abc': 'x'}", "map.abc: bad key"},
        {"map={'a': 'z'}", "map.a: expected x or y"},
    };
    struct error err;

    EACH (row, ROWS(rows))
        assert_refused(
            json_schema_check(sample_edit(sample_json("{'list': [{'n': 1}]}"), (*row)[0]), shape,
                              "", &err),
            (*row)[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(canonical_numbers_are_written_as_ecmascript_does),
        RUN(canonical_keys_sort_by_utf16_and_only_what_must_be_is_escaped),
        RUN(bad_json_is_refused_with_its_line),
        RUN(nesting_ends_at_64_levels),
        RUN(yaml_has_the_types_of_the_core_schema),
        RUN(yaml_that_json_cannot_say_is_refused_with_its_line),
        RUN(a_shape_names_the_path_of_the_bad_value),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
