/* Writing a profile as tables, trees or folded stacks, and a recording sample by sample. */
#pragma once

#include <pevkit/profile.h>
#include <stdio.h>

enum pevkit_view_format {
    PEVKIT_VIEW_TEXT,
    PEVKIT_VIEW_JSON,
    PEVKIT_VIEW_FOLDED,
    PEVKIT_VIEW_SVG,     /* a flame graph */
    PEVKIT_VIEW_HTML,    /* one self-contained, interactive page */
    PEVKIT_VIEW_PPROF,   /* gzipped, for pprof, Pyroscope and Parca */
    PEVKIT_VIEW_FIREFOX, /* for the Firefox Profiler */
    PEVKIT_VIEW_TRACE,   /* Chrome trace events, for Perfetto */
};

enum pevkit_view_totals {
    PEVKIT_TOTALS_SHOWN,  /* beside self, which orders the rows */
    PEVKIT_TOTALS_FIRST,  /* they order the rows */
    PEVKIT_TOTALS_HIDDEN, /* self alone */
};

enum pevkit_view_tree {
    PEVKIT_TREE_DEFAULT,
    PEVKIT_TREE_NONE,
    PEVKIT_TREE_TOP_DOWN,  /* from callers to what they call */
    PEVKIT_TREE_BOTTOM_UP, /* from the sampled functions to their callers */
};

enum pevkit_view_weight {
    PEVKIT_WEIGHT_SAMPLES, /* the sampled events; the overview still shows a recording's waits */
    PEVKIT_WEIGHT_WALL,    /* all of each thread's time: running, runnable and blocked */
};

/* All zeros asks for the overview: a summary, the hottest functions and the hot call paths. */
struct pevkit_view_options {
    size_t size;
    enum pevkit_view_format format;
    const char *event; /* only this one; else each, or the most sampled if a format holds one */
    const char *sort;  /* what makes a row, from "comm,pid,tid,tgid,dso,sym,srcline,rank,host" */
    enum pevkit_view_totals totals;
    enum pevkit_view_tree tree;
    const char *function; /* show the trees around this function */
    bool has_percent_limit;
    double percent_limit; /* leave out rows and branches below this share */
    bool relative;        /* shares are of the samples that the filters kept, not of all */
    bool sample_counts;   /* show them beside the shares */
    bool color;
    unsigned width; /* of the terminal; 0 never shortens a name */
    enum pevkit_view_weight weight;
    const char *const
        *labels; /* KEY=VALUE, for each pprof sample; no value removes a usual label */
    size_t label_count;
};

/* Checks a view's options, and asks in `samples` for the lines or timeline that it will need. */
PEVKIT_API struct pevkit_error *pevkit_view_prepare(const struct pevkit_view_options *options,
                                                    struct pevkit_sample_options *samples);

/* Writes a view of a profile. The caller checks the stream for errors. */
PEVKIT_API struct pevkit_error *pevkit_view_write(struct pevkit_profile *profile,
                                                  const struct pevkit_view_options *options,
                                                  FILE *out);

struct pevkit_script;

struct pevkit_script_options {
    size_t size;
    const struct pevkit_sample_options *samples;
    const char *event; /* only this one */
    /*
     * From "comm,pid,tid,cpu,time,period,event,trace,addr,ip,sym,symoff,dso,srcline,brstack". With
     * + or - before each, they change the usual fields instead of replacing them.
     */
    const char *fields;
    bool json;
    bool nanoseconds; /* times have nine decimals, not six */
    bool hide_stacks; /* show only the sampled instruction */
};

/* Opens a recording to list its samples; "-" is standard input. */
PEVKIT_API struct pevkit_error *pevkit_script_open(const char *path,
                                                   const struct pevkit_script_options *options,
                                                   struct pevkit_script **script);

/* Closes the recording. */
PEVKIT_API void pevkit_script_destroy(struct pevkit_script *script);

/* Writes each sample as it is read, in the text of `perf script` or as JSON. */
PEVKIT_API struct pevkit_error *pevkit_script_write(struct pevkit_script *script, FILE *out);

/* Returns what the samples written lack, such as lost ones or names. */
PEVKIT_API const struct pevkit_notices *pevkit_script_notices(const struct pevkit_script *script);
