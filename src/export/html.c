/* One self-contained page: the files of page/, with the profile between them. */
#include "export/page_data.h"

#define FILE_TEXT(name) ".incbin \"export/page/" name "\"\n"
#define TEXT(literal) ".ascii \"" literal "\"\n"

/* clang-format off */
__asm__(".pushsection .rodata\n"
        "page_before_data:\n"
        FILE_TEXT("head.html")
        TEXT("<style>") FILE_TEXT("page.css") TEXT("</style>")
        FILE_TEXT("body.html")
        TEXT("<script type=application/json id=profile>")
        ".byte 0\n"
        "page_after_data:\n"
        TEXT("</script><script>'use strict';")
        FILE_TEXT("support.js")
        FILE_TEXT("profile.js")
        FILE_TEXT("flame_tree.js")
        FILE_TEXT("flame.js")
        FILE_TEXT("table.js")
        FILE_TEXT("timeline.js")
        FILE_TEXT("page.js")
        TEXT("</script></body></html>\\n")
        ".byte 0\n"
        ".popsection");
/* clang-format on */

extern __attribute__((visibility("hidden"))) const char page_before_data[], page_after_data[];

struct pevkit_error *html_view_write(struct view *view)
{
    json_auto_t *data = NULL;
    TRY(page_data_build(view, &data));
    AUTO_FREE char *json = json_serialize(data, JSON_COMPACT);
    TRY_ALLOC(json);
    fputs(page_before_data, view->out);
    /* Without a "<", no name can end the script element or start a comment in it. */
    for (char *rest = json; rest;) {
        fputs(strsep(&rest, "<"), view->out);
        fputs(rest ? "\\u003c" : page_after_data, view->out);
    }
    return NULL;
}
