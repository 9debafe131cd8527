/*
 * One unit's lines. libdw's own table is several times larger and slower to build, and mixes the
 * rows of discarded code, which start at address 0, with those of the code that is really there.
 */
#pragma once

#include "symbol/line_header.h"

struct line_table;

/* `build_folder` may be NULL. A missing or malformed program gives a table with no lines. */
MUST_USE struct pevkit_error *line_table_create(const struct line_sections *sections,
                                                uint64_t offset, const char *build_folder,
                                                struct line_table **table);
void line_table_destroy(struct line_table *table);

/* Leaves `*file` and `*line` alone if no row covers the address. */
MUST_USE struct pevkit_error *line_table_find(struct line_table *table, uint64_t address,
                                              const char **file, uint32_t *line);

/* The path of the file with this number, or NULL. */
MUST_USE struct pevkit_error *line_table_file(struct line_table *table, uint64_t number,
                                              const char **path);
