/*
 * Shared libraries that are loaded on first use, so that programs pay only for what they call.
 *
 *     #define LIBDW_FUNCTIONS(X) X(dwarf_begin_elf) X(dwarf_end)
 *     DECLARE_LAZY_LIBRARY(libdw, LIBDW_FUNCTIONS)               in a header
 *     DEFINE_LAZY_LIBRARY(libdw, LIBDW_FUNCTIONS, "libdw.so.1")  in one source file
 *
 * After TRY(libdw_load()), which any thread may repeat, call libdw.dwarf_begin_elf(...).
 */
#pragma once

#include "base/error.h"

struct lazy_library {
    const char *soname;
    const char *const *names;
    size_t count;
    void *table;
    bool loaded;
};

MUST_USE struct pevkit_error *lazy_library_load(struct lazy_library *library);

#define LAZY_LIBRARY_MEMBER(function) __typeof__(function) *(function);
#define LAZY_LIBRARY_NAME(function) #function,

#define DECLARE_LAZY_LIBRARY(name, FUNCTIONS)                                                      \
    extern struct name##_functions {                                                               \
        FUNCTIONS(LAZY_LIBRARY_MEMBER)                                                             \
    }(name);                                                                                       \
    MUST_USE struct pevkit_error *name##_load(void);

#define DEFINE_LAZY_LIBRARY(name, FUNCTIONS, soname)                                               \
    struct name##_functions(name);                                                                 \
    struct pevkit_error *name##_load(void)                                                         \
    {                                                                                              \
        static const char *const names[] = {FUNCTIONS(LAZY_LIBRARY_NAME)};                         \
        static struct lazy_library library = {soname, names, COUNT_OF(names), &(name), false};     \
        return lazy_library_load(&library);                                                        \
    }
