/* Running programs that were built without pevkit on its libpapi. */
#pragma once

/* A sanitized libpapi brings in the sanitizer's runtime later than that likes. */
#define OUTSIDERS "export ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0; "
