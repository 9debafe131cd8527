#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>

char *text_format(const char *format, ...)
{
    return TEXT_FORMAT_ARGUMENTS(format);
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && text_equal(text + length - suffix_length, suffix);
}

static size_t decode_character(const char *text, uint32_t *character)
{
    static const uint32_t smallest_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return bytes[0] ? 1 : 0;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    *character &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *character = *character << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = *character >= 0xd800 && *character <= 0xdfff;
    return *character < smallest_of_length[length] || *character > 0x10ffff || surrogate ? 0
                                                                                         : length;
}

size_t text_character_length(const char *text)
{
    uint32_t character;
    return decode_character(text, &character);
}

static bool changes_the_display(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character <= 0x9f) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static size_t printable_prefix(const char *text)
{
    const char *position = text;
    for (;;) {
        while (*position >= ' ' && *position <= '~')
            position++;
        uint32_t character;
        size_t length = decode_character(position, &character);
        if (length == 0 || changes_the_display(character))
            return (size_t)(position - text);
        position += length;
    }
}

void text_append_escaped(struct buffer *buffer, const char *text)
{
    while (*text) {
        size_t length = printable_prefix(text);
        buffer_append(buffer, text, length);
        text += length;
        if (*text)
            buffer_append_format(buffer, "\\x%02x", (uint8_t)*text++);
    }
}

char *text_escape_json(char *json)
{
    AUTO(buffer) struct buffer safe = {0};
    const char *copied = json;
    for (const char *next = json; *(next += printable_prefix(next));) {
        uint32_t character;
        size_t length = decode_character(next, &character);
        if (length && character != '\n') {
            buffer_append(&safe, copied, (size_t)(next - copied));
            buffer_append_format(&safe, "\\u%04X", character);
            copied = next + length;
        }
        next += length ?: 1;
    }
    if (copied == json)
        return json;
    buffer_append(&safe, copied, strlen(copied) + 1);
    free(json);
    return safe.failed ? NULL : (char *)TAKE(safe.bytes);
}

void text_print(FILE *out, const char *text)
{
    size_t length = printable_prefix(text);
    fwrite(text, 1, length, out);
    if (!text[length])
        return;
    AUTO(buffer) struct buffer rest = {0};
    text_append_escaped(&rest, text + length);
    fputs(buffer_text(&rest), out);
}

/* Steps over at most `*count` characters of well-formed text, and stores how many there were. */
static const char *skip_characters(const char *text, size_t *count)
{
    size_t skipped = 0;
    for (; *text && skipped < *count; skipped++)
        text += text_character_length(text);
    *count = skipped;
    return text;
}

static bool opens_template(const char *text, const char *place)
{
    static const char keyword[] = "operator";
    size_t before = (size_t)(place - text);
    if (*place != '<' || before == 0 || !(isalnum((uint8_t)place[-1]) || place[-1] == '_'))
        return false;
    return before < strlen(keyword) || !text_starts_with(place - strlen(keyword), keyword);
}

/* The '>' that matches, or NULL. */
static const char *end_of_template(const char *opening)
{
    size_t depth = 0;
    for (const char *place = opening; *place; place++) {
        depth += *place == '<';
        if (*place == '>' && place[-1] != '-' && --depth == 0)
            return place;
    }
    return NULL;
}

/* Keeps about `most` characters of each outermost list of template arguments. */
static void append_with_short_templates(struct buffer *buffer, const char *text, size_t most)
{
    const char *copied = text;
    for (const char *place = text; *place; place++) {
        if (!opens_template(text, place))
            continue;
        const char *end = end_of_template(place);
        if (!end)
            break;
        size_t count = most;
        const char *cut = skip_characters(place + 1, &count);
        if (end - cut > 2) {
            buffer_append(buffer, copied, (size_t)(cut - copied));
            buffer_append_text(buffer, "..");
            copied = end;
        }
        place = end;
    }
    buffer_append_text(buffer, copied);
}

static bool fits(const char *text, size_t width)
{
    return !*skip_characters(text, &width);
}

void text_set_shortened(struct buffer *buffer, const char *text, size_t width)
{
    static const size_t argument_lengths[] = {32, 16, 8, 0};
    buffer->size = 0;
    text_append_escaped(buffer, text);
    if (fits(buffer_text(buffer), width))
        return;
    AUTO(buffer) struct buffer whole = {0};
    text_append_escaped(&whole, text);
    for (size_t i = 0; i < COUNT_OF(argument_lengths) && !fits(buffer_text(buffer), width); i++) {
        buffer->size = 0;
        append_with_short_templates(buffer, buffer_text(&whole), argument_lengths[i]);
    }
}

size_t text_print_within(FILE *out, const char *text, size_t width)
{
    AUTO(buffer) struct buffer shortened = {0};
    text_set_shortened(&shortened, text, width);
    text = buffer_text(&shortened);
    size_t shown = width;
    if (!*skip_characters(text, &shown)) {
        fputs(text, out);
        return shown;
    }
    shown = width > 2 ? width - 2 : 0;
    int length = (int)(skip_characters(text, &shown) - text);
    fprintf(out, "%.*s%.*s", length, text, (int)(width - shown), "..");
    return width;
}

void text_print_column(FILE *out, const char *text, size_t width)
{
    size_t shown = text_print_within(out, text, width);
    fprintf(out, "%*s", (int)(width - shown), "");
}

struct short_text text_of_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct short_text result = {0};
    char *next = result.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return result;
}

struct short_text text_of_address(uint64_t address)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "0x%" PRIx64, address);
    return result;
}

static struct short_text text_in_units(uint64_t amount, double step, const char *const units[4])
{
    double value = (double)amount;
    size_t unit = 0;
    for (; value >= 999.5 && unit < 3; unit++)
        value /= step;
    int decimals = unit == 0 ? 0 : (value < 99.95) + (value < 9.995);
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    return result;
}

struct short_text text_of_bytes(uint64_t bytes)
{
    return text_in_units(bytes, 1024, (const char *const[]){"B", "KB", "MB", "GB"});
}

struct short_text text_of_duration(uint64_t nanoseconds)
{
    return text_in_units(nanoseconds, 1000, (const char *const[]){"ns", "us", "ms", "s"});
}

size_t text_distance(const char *a, const char *b)
{
    size_t row[256];
    size_t length = strlen(b);
    if (length >= COUNT_OF(row) || strlen(a) >= COUNT_OF(row))
        return SIZE_MAX;
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (tolower((uint8_t)*a) != tolower((uint8_t)b[j - 1]));
            size_t added_or_dropped = MINIMUM(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MINIMUM(replaced, added_or_dropped);
        }
    }
    return row[length];
}
