#include "base/json.h"

#include "base/text.h"
#include <math.h>

enum {
    DUMP_FLAGS = JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)
};

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *well_formed = json_string(text);
    if (well_formed)
        return well_formed;
    AUTO(buffer) struct buffer repaired = {0};
    while (*text) {
        size_t length = text_character_length(text);
        if (length)
            buffer_append(&repaired, text, length);
        else
            buffer_append_text(&repaired, "\xef\xbf\xbd");
        text += length ? length : 1;
    }
    return repaired.failed ? NULL : json_string(buffer_text(&repaired));
}

json_t *json_count(uint64_t count)
{
    return count > INT64_MAX ? json_real((double)count) : json_integer((json_int_t)count);
}

json_t *json_amount(double amount)
{
    if (!isfinite(amount))
        return json_null();
    bool is_whole = fabs(amount) < 0x1p63 && amount == (double)(json_int_t)amount;
    return is_whole ? json_integer((json_int_t)amount) : json_real(amount);
}

json_t *json_notices(const struct pevkit_notices *notices)
{
    json_auto_t *texts = json_array();
    for (size_t i = 0; pevkit_notices_get(notices, i); i++)
        if (json_array_append_new(texts, json_text(pevkit_notices_get(notices, i)->text)) != 0)
            return NULL;
    return TAKE(texts);
}

char *json_serialize(const json_t *value, size_t flags)
{
    char *json = json_dumps(value, flags);
    return json ? text_escape_json(json) : NULL;
}

static struct pevkit_error *dump(FILE *out, json_t *taken, size_t flags)
{
    json_auto_t *value = taken;
    AUTO_FREE char *json = json_serialize(value, DUMP_FLAGS | flags);
    TRY_ALLOC(json);
    if (fputs(json, out) < 0)
        return error_system(errno, "cannot write the JSON");
    return NULL;
}

struct pevkit_error *json_print(FILE *out, json_t *value)
{
    TRY(dump(out, value, JSON_INDENT(2)));
    fputc('\n', out);
    return NULL;
}

struct pevkit_error *json_print_part(FILE *out, json_t *value)
{
    return dump(out, value, JSON_COMPACT);
}

struct pevkit_error *json_push(json_t *array, json_t *value)
{
    return json_array_append_new(array, value) == 0 ? NULL : error_no_memory();
}
