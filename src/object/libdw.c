#include "object/libdw.h"

DEFINE_LAZY_LIBRARY(libdw, LIBDW_FUNCTIONS, "libdw.so.1")
