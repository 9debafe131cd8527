/*
 * Names locations. For a return address, pass the byte before it. Callers look each distinct
 * location up once. Strings live as long as the symbolizer; one thread uses it at a time.
 */
#pragma once

#include "base/notices.h"
#include "object/module.h"

struct symbolizer;

MUST_USE struct pevkit_error *symbolizer_create(struct symbolizer **symbolizer);
/* Before the module table that it was used with. */
void symbolizer_destroy(struct symbolizer *symbolizer);
DEFINE_AUTO_POINTER(symbolizer)

struct symbol {
    const char *name; /* mangled; NULL if no function is known to cover the location */
    uint64_t offset;  /* of its start, as in struct location */
    uint64_t size;
};

/* Generated code. An empty name says that what was there has gone. */
struct placed_code {
    struct symbol symbol;
    uint64_t since; /* on CLOCK_MONOTONIC, or one of the next two */
};

#define PLACED_BY_MAP 0 /* the last to be listed at an address is taken to have been there */
#define PLACED_AT_UNKNOWN_TIME UINT64_MAX

struct generated_names;

/* What is known of the generated code of an anonymous module's process. */
MUST_USE struct pevkit_error *symbolizer_generated_names(struct symbolizer *symbolizer,
                                                         const struct module *module,
                                                         struct generated_names **names);

/* Copies a name of generated code that a recording carries. They must come in their order. */
MUST_USE struct pevkit_error *symbolizer_add_placed(struct symbolizer *symbolizer,
                                                    struct runtime_files *runtime,
                                                    struct placed_code code);

/*
 * Makes a location in an anonymous module stand for the function that was there at `time`, on
 * CLOCK_MONOTONIC, if the runtime has said. Times must not go back.
 */
MUST_USE struct pevkit_error *symbolizer_date(struct symbolizer *symbolizer, uint64_t time,
                                              struct location *location);

/* The function around a location, from stored names or symbol tables. Reads no DWARF. */
MUST_USE struct pevkit_error *symbolizer_find_symbol(struct symbolizer *symbolizer,
                                                     struct location location,
                                                     struct symbol *symbol);

/*
 * False while a lookup would have to wait for the kernel's symbols, which can take tens of
 * milliseconds: a caller with rings to drain should come back to the location later.
 */
bool symbolizer_is_ready(struct symbolizer *symbolizer, struct location location);

/* Copies a name that a recording carries. Such names come before the module's own tables. */
MUST_USE struct pevkit_error *symbolizer_add_stored(struct symbolizer *symbolizer,
                                                    struct module *module,
                                                    const struct symbol *symbol);

/* The same as symbolizer_find_symbol(), from stored names alone. */
MUST_USE struct pevkit_error *symbolizer_find_stored(struct symbolizer *symbolizer,
                                                     struct location location,
                                                     struct symbol *symbol);

/*
 * Says that the caller is recording on this kernel now, so that its symbols may be trusted and can
 * be read in the background.
 */
MUST_USE struct pevkit_error *symbolizer_use_running_kernel(struct symbolizer *symbolizer);

/*
 * For a recording: the running kernel's symbols are used only if it has this build id, and are
 * moved so that `anchor_name` (such as "_text") lies at `anchor_address`.
 */
MUST_USE struct pevkit_error *symbolizer_use_recorded_kernel(struct symbolizer *symbolizer,
                                                             const struct pevkit_build_id *build_id,
                                                             const char *anchor_name,
                                                             uint64_t anchor_address);

struct source_frame {
    const char *function; /* mangled where the language has a linkage name; or NULL */
    const char *file;     /* NULL if unknown or not asked for */
    uint32_t line;
};

/*
 * The functions at a location, innermost first: those inlined there, then the one that holds them,
 * so there is at least one. `*frames` is valid until the next call. Lines cost a line table.
 */
MUST_USE struct pevkit_error *symbolizer_find_source(struct symbolizer *symbolizer,
                                                     struct location location, bool with_lines,
                                                     const struct source_frame **frames,
                                                     size_t *count);

/*
 * A C++ or Rust name as people write it, without parameters or hash. In any language, a compiler's
 * copy of a function ("f.isra.0") gets the function's name. `*readable` may be `name` itself.
 */
MUST_USE struct pevkit_error *symbolizer_demangle(struct symbolizer *symbolizer, const char *name,
                                                  const char **readable);

/* Why a module's names are missing and what would supply them, as a sentence; or NULL. */
const char *symbolizer_missing_reason(struct symbolizer *symbolizer, struct module *module);

/* Adds a notice if some DWARF was left unread because it is over a limit. */
MUST_USE struct pevkit_error *symbolizer_explain_limits(const struct symbolizer *symbolizer,
                                                        struct pevkit_notices *notices);
