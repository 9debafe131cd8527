#include "base/clock.h"
#include "base/cursor.h"
#include "base/number.h"
#include "base/sized_struct.h"
#include "base/string_table.h"
#include "support/test.h"

TEST(hash_map_agrees_with_an_array)
{
    AUTO(hash_map) struct hash_map map = {0};
    uint64_t model[300] = {0};
    uint64_t seed = 1;
    for (uint64_t step = 1; step < 50000; step++) {
        uint64_t key = random_next(&seed) % COUNT_OF(model);
        const struct hash_entry *entry = hash_map_find(&map, key);
        assert_int_equal(entry ? entry->value : 0, model[key]);
        model[key] = random_next(&seed) % 3 ? step : 0;
        if (model[key])
            assert_ok(hash_map_put(&map, key, step));
        else
            hash_map_remove(&map, key);
    }
    size_t visited = 0;
    hash_map_for_each(entry, &map) {
        assert_int_equal(entry->value, model[entry->key]);
        visited++;
    }
    assert_int_equal(visited, map.count);
}

/* Without the secret they would lie a thousand slots from home on average; by chance, under one. */
TEST(hash_map_spreads_keys_chosen_to_collide)
{
    AUTO(hash_map) struct hash_map map = {0};
    for (uint64_t key = 1; map.count < 2000; key++)
        if (hash_u64(key) % 4096 == 0)
            assert_ok(hash_map_put(&map, key, 0));
    size_t distance = 0;
    hash_map_for_each(entry, &map)
        distance +=
            ((size_t)(entry - map.slots) - hash_map_home(&map, entry->key)) % map.slot_count;
    assert_in_range(distance / map.count, 0, 200);
    assert_int_not_equal(hash_bytes("name", 4), hash_bytes_with_secret(0, "name", 4));
}

TEST(equal_strings_share_an_id)
{
    AUTO(string_table) struct string_table table = {0};
    for (uint32_t i = 0; i < 2000; i++) {
        uint32_t id;
        assert_ok(string_table_intern(&table, format("name %u", i % 1000), &id));
        assert_int_equal(id, i % 1000);
    }
    assert_string_equal(string_table_get(&table, 7), "name 7");
}

TEST(a_cursor_stops_at_the_end)
{
    struct cursor cursor = cursor_over("ab\0cd", 5);
    assert_string_equal(cursor_string(&cursor), "ab");
    assert_false(cursor.overrun);
    assert_string_equal(cursor_string(&cursor), "");
    assert_int_equal(cursor_u64(&cursor), 0);
    assert_true(cursor.overrun);
    cursor = cursor_over("abcdefgh", 8);
    assert_null(cursor_take_array(&cursor, UINT64_C(1) << 61, 8));
}

TEST(names_cannot_drive_a_terminal)
{
    AUTO(buffer) struct buffer escaped = {0};
    text_append_escaped(&escaped, "a\x1b[2J\n\xc2\x9b \xc3\xa9\xff");
    assert_string_equal(buffer_text(&escaped), "a\\x1b[2J\\x0a\\xc2\\x9b \xc3\xa9\\xff");
}

static const char *within(const char *name, size_t width)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    size_t shown = text_print_within(out, name, width);
    assert_int_equal(fclose(out), 0);
    assert_int_equal(shown, size);
    return format("%s", text);
}

TEST(a_long_name_loses_its_template_arguments_first)
{
    const char *name = "tree<int, pair<int const, long>, less<int> >::find<key>";
    assert_string_equal(within(name, 55), name);
    assert_string_equal(within(name, 40), "tree<int, pair<int co..>::find<key>");
    assert_string_equal(within(name, 20), "tree<..>::find<..>");
    assert_string_equal(within(name, 10), "tree<..>..");
    assert_string_equal(within("a<first>::operator< <- b<second>::operator->", 40),
                        "a<..>::operator< <- b<..>::operator->");
    assert_string_equal(within("never<closed<at all>", 12), "never<clos..");
}

TEST(any_bytes_make_a_json_string)
{
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        char bytes[9] = {0};
        uint64_t random = random_next(&seed);
        memcpy(bytes, &random, sizeof random);
        json_auto_t *string = json_text(bytes);
        assert_true(json_is_string(string));
    }
}

TEST(numbers_parse_as_people_type_them)
{
    uint64_t value;
    assert_true(number_parse("0x10", &value) && value == 16);
    assert_true(number_parse("010", &value) && value == 10);
    assert_false(number_parse("-1", &value));
    assert_false(number_parse("99999999999999999999", &value));
    assert_true(number_parse_size("4m", &value) && value == 4 << 20);
    assert_true(number_parse_duration("1.5", NS_PER_SECOND, &value) && value == 1500 * NS_PER_MS);
    assert_true(number_parse_duration(".5ms", NS_PER_SECOND, &value) && value == 500 * NS_PER_US);
    assert_false(number_parse_duration("3 weeks", NS_PER_SECOND, &value));
    assert_string_equal(text_of_count(1234567).text, "1,234,567");
    assert_string_equal(text_of_duration(12345678).text, "12.3 ms");
}

TEST(option_structs_may_be_older_or_newer)
{
    struct {
        size_t size, first;
    } known;
    assert_ok(SIZED_STRUCT_COPY(&known, ((size_t[]){sizeof(size_t), 7})));
    assert_int_equal(known.first, 0);
    assert_ok(SIZED_STRUCT_COPY(&known, ((size_t[]){3 * sizeof(size_t), 7, 0})));
    assert_int_equal(known.first, 7);
    assert_fails(SIZED_STRUCT_COPY(&known, ((size_t[]){3 * sizeof(size_t), 7, 1})),
                 PEVKIT_ERROR_UNSUPPORTED, "lacks");
    assert_fails(SIZED_STRUCT_COPY(&known, ((size_t[]){0, 7})), PEVKIT_ERROR_USAGE, "size");
}

TEST_MAIN(CASE(hash_map_agrees_with_an_array), CASE(hash_map_spreads_keys_chosen_to_collide),
          CASE(equal_strings_share_an_id), CASE(a_cursor_stops_at_the_end),
          CASE(names_cannot_drive_a_terminal), CASE(a_long_name_loses_its_template_arguments_first),
          CASE(any_bytes_make_a_json_string), CASE(numbers_parse_as_people_type_them),
          CASE(option_structs_may_be_older_or_newer))
