/* Scope-exit cleanup: a variable so marked owns its resource until TAKE hands it on. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* AUTO(foo) runs foo_cleanup() on the variable, which one of the next two macros defines. */
#define AUTO(type) __attribute__((cleanup(type##_cleanup)))

/* For `struct type *` with a type_destroy() that accepts NULL. */
#define DEFINE_AUTO_POINTER(type)                                                                  \
    static inline void type##_cleanup(struct type **owner)                                         \
    {                                                                                              \
        type##_destroy(*owner);                                                                    \
    }

/* For `struct type` held by value, with a type_deinit() that accepts all zeros. */
#define DEFINE_AUTO_VALUE(type)                                                                    \
    static inline void type##_cleanup(struct type *owner)                                          \
    {                                                                                              \
        type##_deinit(owner);                                                                      \
    }

#define AUTO_FREE __attribute__((cleanup(free_pointed_to)))
#define AUTO_CLOSE __attribute__((cleanup(close_and_forget)))
#define AUTO_FCLOSE __attribute__((cleanup(fclose_and_forget)))

#define TAKE(pointer)                                                                              \
    ({                                                                                             \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

static inline int take_descriptor(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

static inline void free_pointed_to(void *owner)
{
    void *memory;
    memcpy(&memory, owner, sizeof memory);
    free(memory);
}

/* Keeps errno, so that a function may return a failure past it. */
static inline void close_and_forget(int *fd)
{
    if (*fd < 0)
        return;
    int saved_errno = errno;
    close(take_descriptor(fd));
    errno = saved_errno;
}

static inline void fclose_and_forget(FILE **stream)
{
    if (*stream)
        fclose(TAKE(*stream));
}
