/* Names the sites of many recordings, reading each build's symbols and DWARF once. */
#pragma once

#include "profile/replay.h"

struct shared_names {
    struct module_table *modules;
    struct site_table sites;
    struct string_table build_ids;
    VECTOR(struct module *) builds; /* by build id: the first whose file was found, or the first */
    struct module *unnamed_kernel;  /* set if one of its sites got no name */
    bool found_late; /* a build's file turned up after some of its sites had been named without */
};

MUST_USE struct pevkit_error *shared_names_init(struct shared_names *names,
                                                const struct sample_settings *settings);
void shared_names_deinit(struct shared_names *names);

/* Names the sites in files and in this machine's kernel. Their strings live as long as `names`. */
MUST_USE struct pevkit_error *shared_names_apply(struct shared_names *names, struct replay *replay);

/* Says which modules lack names. */
MUST_USE struct pevkit_error *shared_names_explain(struct shared_names *names,
                                                   struct pevkit_notices *notices);

/* Forgets the sites named so far, but not the files found. */
void shared_names_forget_sites(struct shared_names *names);
