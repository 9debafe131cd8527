/* The distinct code locations of one source of records. Each is named once, when first asked. */
#pragma once

#include "base/notices.h"
#include "profile/filter.h"
#include "profile/interned.h"
#include "symbol/symbolizer.h"

struct site {
    struct location location; /* of the instruction: for a return address, of the call */
    bool in_kernel;
    bool is_named_elsewhere;  /* by another table, which also explains what is missing */
    const char *module_label; /* NULL for the module's path */
    uint64_t samples;         /* taken here */
    /* The rest is set by site_table_name(). */
    struct symbol symbol;
    uint32_t first_source; /* in the table's `sources`: the inlined functions, then their host */
    uint32_t source_count;
};

struct site_table {
    VECTOR(struct site) sites;
    VECTOR(struct source_frame) sources;
    VECTOR(struct hash_map) ids_by_module; /* each from an offset to a site's id */
    struct symbolizer *symbolizer;
    bool no_inline;
    bool with_lines;
};

MUST_USE struct pevkit_error *site_table_init(struct site_table *table, bool no_inline,
                                              bool with_lines);
/* Before the tracker whose frames it was given. */
void site_table_deinit(struct site_table *table);

/* The site of one frame of a stack. The innermost counts as a sample there. */
MUST_USE struct pevkit_error *site_table_intern(struct site_table *table,
                                                const struct sample_stack *stack, size_t index,
                                                uint32_t *id);

MUST_USE struct pevkit_error *site_table_name(struct site_table *table, uint32_t id);

/* Lets the sites without a name be looked up again, after the symbolizer has learnt more. */
void site_table_forget_failures(struct site_table *table);

/* Whether the filter keeps a sample taken at this site. */
MUST_USE struct pevkit_error *site_table_is_kept(struct site_table *table, uint32_t id,
                                                 const struct sample_filter *filter, bool *kept);

/* Says which modules lack names that matter, and what would supply them. */
MUST_USE struct pevkit_error *site_table_explain_missing(struct site_table *table,
                                                         struct pevkit_notices *notices);

/* The same for one module. */
MUST_USE struct pevkit_error *site_table_explain_module(struct site_table *table,
                                                        struct module *module,
                                                        struct pevkit_notices *notices);

/* Follows a walk by the kernel from its innermost frame, to see whether it reached a root. */
struct root_search {
    bool in_user_code;
    bool found;
};

void root_search_step(struct root_search *search, const struct site *named_site);
