/* Finding every symbol that a name from the source may stand for. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "object/object.h"

struct symbol_entry {
    const char *name;
    const char *file; /* the source file of a local symbol; or NULL */
    GElf_Sym elf;
    bool is_exported; /* it is from the dynamic table */
    bool is_go;
};

/* Goes through an object's definitions. Start it with the first two members. */
struct symbol_walk {
    struct object *object;
    bool exported_only;
    int next_table;
    Elf *elf;
    Elf_Data *entries, *versions;
    size_t string_section;
    int next_index;
    bool has_go;
    struct symbol_entry symbol;
};

/* NULL after the last. Old versions of symbols are left out. */
const struct symbol_entry *symbol_walk_next(struct symbol_walk *walk);

static inline bool symbol_is_code(const struct symbol_entry *symbol)
{
    unsigned type = GELF_ST_TYPE(symbol->elf.st_info);
    return type == STT_FUNC || type == STT_GNU_IFUNC;
}

/* Better matches are greater. */
enum name_match {
    MATCH_NONE,
    MATCH_INNER, /* the name of a static in a function, or of a member of a namespace or class */
    MATCH_PATH,  /* all of a Go name, but for its `(*)` or type arguments */
    MATCH_WHOLE
};

/* The last part of a qualified name. */
const char *name_last_part(const char *name);

/* A C function's static matches `any::name`, since only DWARF knows its function. */
enum name_match symbol_match(const struct symbol_entry *symbol, const char *name);

/* Whether it may be a static variable in a function. */
bool symbol_is_in_function(const struct symbol_entry *symbol);

/* The file of the symbol, or of the nearest local one before it; or NULL. */
const char *symbol_near_file(struct object *object, const struct symbol_entry *symbol);

/* Appends the name as an expression would have it. */
void symbol_append_source_name(const struct symbol_entry *symbol, struct buffer *name);
