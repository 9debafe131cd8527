#include "expression/symbol_search.h"

#include "base/text.h"
#include "expression/go.h"
#include "symbol/demangle.h"
#include "symbol/elf_section.h"
#include <ctype.h>

enum {
    VERSION_IS_HIDDEN = 0x8000
};

enum table {
    TABLE_DYNAMIC,
    TABLE_OWN,
    TABLE_OF_DEBUG_FILE,
    TABLE_OF_MINI_DEBUG_INFO,
    TABLE_COUNT
};

static void open_table(struct symbol_walk *walk, enum table table)
{
    walk->elf = table == TABLE_OF_DEBUG_FILE        ? object_debug_elf(walk->object)
                : table == TABLE_OF_MINI_DEBUG_INFO ? object_mini_debug_elf(walk->object)
                                                    : object_elf(walk->object);
    walk->entries = walk->versions = NULL;
    walk->next_index = 0;
    walk->has_go = go_built(walk->object);
    walk->symbol = (struct symbol_entry){.is_exported = table == TABLE_DYNAMIC};
    for (struct elf_section section = {0}; walk->elf && elf_section_next(walk->elf, &section);) {
        if (section.header.sh_type == (table == TABLE_DYNAMIC ? SHT_DYNSYM : SHT_SYMTAB)) {
            walk->entries = elf_getdata(section.handle, NULL);
            walk->string_section = section.header.sh_link;
        } else if (section.header.sh_type == SHT_GNU_versym && table == TABLE_DYNAMIC) {
            walk->versions = elf_getdata(section.handle, NULL);
        }
    }
    bool is_last = table == TABLE_DYNAMIC ? walk->exported_only : walk->entries != NULL;
    walk->next_table = is_last ? TABLE_COUNT : (int)table + 1;
}

static bool has_number_suffix(const char *name)
{
    const char *dot = strchr(name, '.');
    return dot && isdigit((uint8_t)dot[1]);
}

const struct symbol_entry *symbol_walk_next(struct symbol_walk *walk)
{
    struct symbol_entry *symbol = &walk->symbol;
    for (;;) {
        int index = walk->next_index++;
        if (!walk->entries || !gelf_getsym(walk->entries, index, &symbol->elf)) {
            if (walk->next_table == TABLE_COUNT)
                return NULL;
            open_table(walk, (enum table)walk->next_table);
            continue;
        }
        unsigned type = GELF_ST_TYPE(symbol->elf.st_info);
        symbol->name = elf_strptr(walk->elf, walk->string_section, symbol->elf.st_name);
        if (type == STT_FILE || GELF_ST_BIND(symbol->elf.st_info) != STB_LOCAL)
            symbol->file = type == STT_FILE && symbol->name && *symbol->name ? symbol->name : NULL;
        GElf_Versym version = 0;
        gelf_getversym(walk->versions, index, &version);
        if (symbol->name && *symbol->name && symbol->elf.st_shndx != SHN_UNDEF &&
            symbol->elf.st_shndx != SHN_ABS && type != STT_SECTION && type != STT_FILE &&
            !(version & VERSION_IS_HIDDEN)) {
            symbol->is_go = walk->has_go && strchr(symbol->name, '.') &&
                            !has_number_suffix(symbol->name) &&
                            (!symbol->file || text_equal(symbol->file, "go.go"));
            return symbol;
        }
    }
}

static bool is_mangled(const char *name)
{
    return text_starts_with(name, "_Z") || text_starts_with(name, "_R");
}

/* Leaves out what nobody types: parameters, anonymous namespaces, ABI tags, spaces and hashes. */
static void append_plainly(const char *text, struct buffer *plain)
{
    for (int depth = 0; *text; text++) {
        if (text_starts_with(text, "(anonymous namespace)::"))
            text += strlen("(anonymous namespace):");
        else if (text_starts_with(text, ") const::"))
            text += strlen(" const"), depth--;
        else if (strchr("([", *text))
            depth++;
        else if (strchr(")]", *text))
            depth--;
        else if (depth == 0 && *text != ' ')
            buffer_append(plain, text, 1);
    }
}

/* gcc calls a function's static `name.0`, and clang `function.name`. */
void symbol_append_source_name(const struct symbol_entry *symbol, struct buffer *name)
{
    if (symbol->is_go) {
        buffer_append_text(name, symbol->name);
        return;
    }
    AUTO(buffer) struct buffer readable = {0};
    AUTO_FREE char *unversioned = strndup(symbol->name, strcspn(symbol->name, "@"));
    if (unversioned)
        demangle(unversioned, &readable);
    name->failed |= !unversioned || readable.failed;
    const char *text = buffer_text(&readable);
    if (symbol_is_code(symbol) || is_mangled(symbol->name)) {
        append_plainly(text, name);
        return;
    }
    for (const char *separator = ""; *text && !isdigit((uint8_t)*text); separator = "::") {
        int length = (int)strcspn(text, ".");
        buffer_append_format(name, "%s%.*s", separator, length, text);
        text += length + (text[length] == '.');
    }
}

const char *name_last_part(const char *name)
{
    const char *last = name;
    int depth = 0;
    for (; *name; name++) {
        depth += (*name == '<') - (*name == '>');
        if (depth == 0 && text_starts_with(name, "::"))
            last = name + 2;
    }
    return last;
}

bool symbol_is_in_function(const struct symbol_entry *symbol)
{
    return text_starts_with(symbol->name, "_ZZ") || (strchr(symbol->name, '.') && !symbol->is_go);
}

enum name_match symbol_match(const struct symbol_entry *symbol, const char *name)
{
    if (symbol->is_go)
        return go_name_match(symbol->name, name);
    const char *last = name_last_part(name);
    last += *last == '~';
    if (!memmem(symbol->name, strlen(symbol->name), last, strcspn(last, "<")))
        return MATCH_NONE;
    const char *version = strchrnul(symbol->name, '@');
    if (*version && version[1] != '@' && symbol_is_code(symbol))
        return MATCH_NONE;
    if (text_equal(symbol->name, name))
        return MATCH_WHOLE;

    AUTO(buffer) struct buffer own = {0};
    AUTO(buffer) struct buffer wanted = {0};
    symbol_append_source_name(symbol, &own);
    bool is_rooted = text_starts_with(name, "::");
    buffer_append_text(&wanted, is_rooted ? "" : "::");
    append_plainly(name, &wanted);
    if (own.failed || wanted.failed)
        return MATCH_NONE;
    if (!symbol_is_code(symbol) && !is_mangled(symbol->name) && has_number_suffix(symbol->name))
        return !is_rooted && text_equal(buffer_text(&own), last) ? MATCH_INNER : MATCH_NONE;
    if (text_equal(buffer_text(&own), buffer_text(&wanted) + 2))
        return MATCH_WHOLE;
    return !is_rooted && text_ends_with(buffer_text(&own), buffer_text(&wanted)) ? MATCH_INNER
                                                                                 : MATCH_NONE;
}

const char *symbol_near_file(struct object *object, const struct symbol_entry *symbol)
{
    if (symbol->file)
        return symbol->file;
    struct symbol_entry nearest = {0};
    struct symbol_walk walk = {.object = object};
    for (const struct symbol_entry *other; (other = symbol_walk_next(&walk));)
        if (other->file && other->elf.st_value <= symbol->elf.st_value &&
            other->elf.st_value > nearest.elf.st_value &&
            other->elf.st_shndx == symbol->elf.st_shndx)
            nearest = *other;
    return nearest.file;
}
