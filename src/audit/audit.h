/* An audit's insides, for the dumps and expectations that read a finished one. */
#pragma once

#include "audit/keeper.h"
#include "audit/open_log.h"

struct pevkit_audit {
    struct pevkit_session *session;
    struct keeper keeper;
    struct open_log log;
    VECTOR(const char *) command;
    bool finds_probes;
    bool has_finished;
    int exit_status;
};

/* Fails unless the audit has run and has told probes apart. */
MUST_USE struct pevkit_error *audit_check_comparable(const struct pevkit_audit *audit);

/* Says what no_new_privs takes away, naming the setuid programs on the command line. */
MUST_USE struct pevkit_error *audit_note_lost_privilege(struct pevkit_audit *audit);
