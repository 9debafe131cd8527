/* The program tells the test what it has loaded, and where the compiler says that things are. */
#pragma once

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
extern FILE *truth;
void tell_twin(void);
void tell_library(void);
#ifdef __cplusplus
}
#endif

#define TELL_AS(text, place, value)                                                                \
    fprintf(truth, "place\t%s\t%p\t%zu\t%s\n", text, (void *)&(place), sizeof(place), value)
#define TELL(place, value) TELL_AS(#place, place, value)
#define TELL_CODE(text, address) fprintf(truth, "code\t%s\t%p\t0\t-\n", text, (void *)(address))
