/* Every perf_event_open(2) of a command and its descendants, and checking them against a file. */
#pragma once

#include <pevkit/event_names.h>
#include <pevkit/session.h>

struct pevkit_audit;

struct pevkit_audit_options {
    size_t size;
    char *const *command; /* NULL-terminated, found through PATH */
    bool stdout_to_stderr;
    /* Follows a process's system calls after each open, to fill in `is_probe`. */
    bool find_probes;
};

enum pevkit_open_result {
    PEVKIT_OPEN_ACCEPTED,
    PEVKIT_OPEN_REFUSED,
    PEVKIT_OPEN_UNSEEN, /* the opener could not be traced; a notice says why */
};

struct pevkit_audited_open {
    pid_t pid; /* the opener's process, thread and name */
    pid_t tid;
    const char *program;
    struct pevkit_open_attempt call; /* its attr is NULL if that could not be read */
    enum pevkit_open_result result;
    int fd;                                   /* -1 unless it was accepted */
    bool is_probe;                            /* it was closed again unused */
    const char *name;                         /* in perf's syntax, or NULL without an attr */
    const struct pevkit_audited_open *leader; /* of its group, or NULL */
    /* The process's first open that differed at most in its CPU; it may be this one. */
    const struct pevkit_audited_open *original;
    const struct pevkit_explanation *explanation; /* the original's; NULL if the result is unseen */
};

/* Prepares to audit a command, which is forked now and waits before its exec. */
PEVKIT_API struct pevkit_error *pevkit_audit_create(const struct pevkit_audit_options *options,
                                                    struct pevkit_audit **audit);

/*
 * Frees an audit. If descendants of the command still run, a child of the caller's stays behind to
 * let their opens through, and exits with the last of them.
 */
PEVKIT_API void pevkit_audit_destroy(struct pevkit_audit *audit);

/* Returns the command's session, which is for passing on signals and belongs to the audit. */
PEVKIT_API struct pevkit_session *pevkit_audit_session(const struct pevkit_audit *audit);

/*
 * Runs the command to its end. Meanwhile SIGCHLD is blocked in the calling thread. Where Yama lets
 * only ancestors trace, the caller adopts orphans for that time, and any child of its own that ends
 * is collected with them.
 */
PEVKIT_API struct pevkit_error *pevkit_audit_run(struct pevkit_audit *audit,
                                                 struct pevkit_command_end *end);

/* Returns one open, in the order that they returned, or NULL past the last. */
PEVKIT_API const struct pevkit_audited_open *pevkit_audit_get(const struct pevkit_audit *audit,
                                                              size_t index);

/* Returns what the audit could not see, and what it changed for the command. */
PEVKIT_API const struct pevkit_notices *pevkit_audit_notices(const struct pevkit_audit *audit);

/*
 * Writes a file in perf's test format into an existing folder for each accepted open that is no
 * probe. Where names repeat, the last open has the plain one and the others end in ".1", ".2".
 */
PEVKIT_API struct pevkit_error *pevkit_audit_dump(const struct pevkit_audit *audit,
                                                  const char *folder);

/* Gives the text of an expectation file that the finished run meets, as a string for free(). */
PEVKIT_API struct pevkit_error *pevkit_audit_expectation_text(const struct pevkit_audit *audit,
                                                              char **text);

struct pevkit_expectation;

/* Reads an expectation file, and the base files that it names. */
PEVKIT_API struct pevkit_error *pevkit_expectation_create(const char *path,
                                                          struct pevkit_expectation **expectation);

/* Frees an expectation, and removes the temporary folder of its command. */
PEVKIT_API void pevkit_expectation_destroy(struct pevkit_expectation *expectation);

/* Returns the parts of the file that have no effect. */
PEVKIT_API const struct pevkit_notices *
pevkit_expectation_notices(const struct pevkit_expectation *expectation);

/* Says whether the file's `arch` includes this machine. */
PEVKIT_API bool pevkit_expectation_applies(const struct pevkit_expectation *expectation);

/*
 * Gives a shell command that runs `TOOL COMMAND -o TMP/perf.data ARGS` from the file's [config]. It
 * lasts until the next such call.
 */
PEVKIT_API struct pevkit_error *pevkit_expectation_command(struct pevkit_expectation *expectation,
                                                           const char *tool, char *const **command);

enum pevkit_verdict {
    PEVKIT_VERDICT_HOLDS,
    PEVKIT_VERDICT_FAILS,
    PEVKIT_VERDICT_UNJUDGED, /* the exit status was wrong, or opens went unseen */
};

/*
 * Compares a finished audit, made with `find_probes`, with the expectation. `reasons` gets a string
 * for free(): lines that say why it does not hold, or "".
 */
PEVKIT_API struct pevkit_error *
pevkit_expectation_check(const struct pevkit_expectation *expectation,
                         const struct pevkit_audit *audit, enum pevkit_verdict *verdict,
                         char **reasons);
