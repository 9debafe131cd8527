/* Go's names, whose dots and slashes mean something else in C, and its functions' entries. */
#pragma once

#include "expression/symbol_search.h"
#include "expression/syntax.h"

bool go_built(const struct object *object);

/* The length of a leading name that only Go can have: `net/http.Get`, `main.(*T).Run`; or 0. */
size_t go_name_length(const char *text);

/* The start of the import path, the package, `(*)`, type arguments and `.abi0` may be left out. */
enum name_match go_name_match(const char *symbol, const char *name);

/*
 * The parser reads `main.config.Limit` as two members of `main`. Where Go code is loaded, this
 * makes as many of them part of the name as belong to it. `joined` borrows from `expression` and
 * `name`.
 */
MUST_USE struct pevkit_error *go_join_name(const struct expression *expression,
                                           const struct expression_scope *scope,
                                           struct buffer *name, struct expression *joined);

/*
 * A function starts again after its stack has grown or it has yielded, so a call is counted just
 * past the check for that. Returns the bytes to skip, which are 0 if it has no check.
 */
uint64_t go_stack_check_length(const struct object *object, const GElf_Sym *function);
