#include "base/lazy_library.h"

#include "base/thread.h"
#include <dlfcn.h>

static struct pevkit_error *load_failure(const struct lazy_library *library)
{
    return error_with_remedy(error_new(PEVKIT_ERROR_UNSUPPORTED, "cannot load %s", dlerror()),
                             "Install the package that provides %s.", library->soname);
}

static struct pevkit_error *fill_table(struct lazy_library *library)
{
    void *handle = dlopen(library->soname, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return load_failure(library);
    for (size_t i = 0; i < library->count; i++) {
        void *function = dlsym(handle, library->names[i]);
        if (!function)
            return load_failure(library);
        memcpy((char *)library->table + i * sizeof function, &function, sizeof function);
    }
    library->loaded = true;
    return NULL;
}

struct pevkit_error *lazy_library_load(struct lazy_library *library)
{
    thread_lock_setup();
    struct pevkit_error *error = library->loaded ? NULL : fill_table(library);
    thread_unlock_setup();
    return error;
}

#ifdef __SANITIZE_ADDRESS__
/*
 * GCC 12's leak checker guesses the bounds of a loaded library's thread-local storage, and crashes
 * at exit when the block happens to lie 16 bytes into a page.
 */
__attribute__((visibility("default"))) const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "intercept_tls_get_addr=0";
}
#endif
