/* libdw, loaded on first use so that a program that only counts never pays for it. */
#pragma once

#include "base/lazy_library.h"
#include <dwarf.h>
#include <elfutils/libdw.h>

/* clang-format off */
#define LIBDW_FUNCTIONS(X) \
    X(dwarf_attr) \
    X(dwarf_attr_integrate) \
    X(dwarf_begin_elf) \
    X(dwarf_child) \
    X(dwarf_cu_info) \
    X(dwarf_diecu) \
    X(dwarf_diename) \
    X(dwarf_dieoffset) \
    X(dwarf_end) \
    X(dwarf_filesrc) \
    X(dwarf_formaddr) \
    X(dwarf_formblock) \
    X(dwarf_formref_die) \
    X(dwarf_formstring) \
    X(dwarf_formudata) \
    X(dwarf_get_units) \
    X(dwarf_getarangeinfo) \
    X(dwarf_getaranges) \
    X(dwarf_getelf) \
    X(dwarf_getlocation) \
    X(dwarf_getlocation_attr) \
    X(dwarf_getsrcfiles) \
    X(dwarf_hasattr) \
    X(dwarf_haschildren) \
    X(dwarf_haspc) \
    X(dwarf_offdie) \
    X(dwarf_onearange) \
    X(dwarf_ranges) \
    X(dwarf_setalt) \
    X(dwarf_siblingof) \
    X(dwarf_tag)
/* clang-format on */

DECLARE_LAZY_LIBRARY(libdw, LIBDW_FUNCTIONS)
