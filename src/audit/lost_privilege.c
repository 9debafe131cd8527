/* Watching each exec would slow it, so only the programs on the command line can be named. */
#include "audit/audit.h"
#include "session/launch.h"

struct pevkit_error *audit_note_lost_privilege(struct pevkit_audit *audit)
{
    enum {
        MOST_WORDS_SEARCHED = 256
    };
    struct pevkit_notices *notices = &audit->log.notices;
    size_t earlier = notices->list.count;
    size_t searched = 0;
    vector_for_each(argument, &audit->command) {
        AUTO_FREE char *words = strdup(*argument);
        TRY_ALLOC(words);
        /* The first is a path, and any other may be a shell's line. */
        const char *separators = argument == audit->command.items ? "" : " \t\n;&|()`'\"";
        for (char *rest = words; rest && searched++ < MOST_WORDS_SEARCHED;) {
            const char *word = strsep(&rest, separators);
            const char *privilege = launch_privilege_of(word);
            if (privilege)
                TRY(notices_add(notices, PEVKIT_NOTICE_ADVICE,
                                "'%s' %s, but runs without that privilege: auditing without root "
                                "sets no_new_privs. Run pevkit as root to keep it",
                                word, privilege));
        }
    }
    if (notices->list.count > earlier)
        return NULL;
    return notices_add(notices, PEVKIT_NOTICE_ADVICE,
                       "audited without root: any program that would gain privilege, as sudo does, "
                       "ran without it");
}
