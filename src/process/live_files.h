/* Gets hold of a module's file while its process runs, before it can be deleted or replaced. */
#pragma once

#include "object/module.h"

struct live_files;

MUST_USE struct pevkit_error *live_files_create(struct live_files **files);
/* After the last use of the modules, which keep pointers to the containers' roots. */
void live_files_destroy(struct live_files *files);

/* For the module of a mapping record. A file that cannot be had is no error. */
MUST_USE struct pevkit_error *live_files_secure(struct live_files *files, struct module *module,
                                                const struct pevkit_record *record);

/* For a mapping of generated code, or of a jitdump: holds on to what will name that code. */
void live_files_secure_runtime(struct live_files *files, struct runtime_files *runtime,
                               const struct pevkit_record *record);
