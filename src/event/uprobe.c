/* uprobe:FILE:FUNCTION and uretprobe:FILE:FUNCTION */
#include "event/probe_site.h"
#include "event/sources.h"
#include "kernel/pmu.h"
#include "kernel/tracefs.h"
#include "kernel/uprobe_events.h"

struct pevkit_error *uprobe_parse(struct scanner *scanner, bool on_return,
                                  struct event_specs *specs)
{
    struct word file;
    struct word function = {.text = ""};
    TRY(scanner_word(scanner, ",:{}", &file));
    if (scanner_accept(scanner, ":"))
        TRY(scanner_word(scanner, NAME_STOPS, &function));
    if (!file.text[0] || !function.text[0])
        return scanner_syntax_error(
            scanner, file.text[0] ? scanner->position : file.start,
            "a uprobe needs a file and a function, as in uprobe:libc:malloc");
    AUTO(event_spec) struct event_spec spec = event_spec_of(0, 0);
    struct pmu_format retprobe;
    if (!pmu_type("uprobe", &spec.attr.type) || !pmu_format("uprobe", "retprobe", &retprobe))
        return error_with_remedy(error_new(PEVKIT_ERROR_UNSUPPORTED, "this kernel has no uprobes"),
                                 "Use a kernel built with CONFIG_UPROBE_EVENTS.");
    uint64_t offset;
    TRY(probe_site_file(scanner, file, &spec.probe_path));
    TRY(probe_site_offset(scanner, spec.probe_path, function, &offset));
    spec.attr.config = on_return ? retprobe.mask : 0;
    spec.attr.uprobe_path = (uintptr_t)spec.probe_path;
    spec.attr.probe_offset = offset;
    return event_specs_take(specs, &spec);
}

/*
 * The uprobe PMU reads the path again at each fork, at the same address but in the forking
 * process, and the fork fails when it is not there. A tracepoint has no such pointer.
 */
struct pevkit_error *uprobe_make_inheritable(struct event_spec *spec)
{
    AUTO_CLOSE int tracefs = -1;
    TRY(tracefs_open(&tracefs));
    TRY(uprobe_events_define(tracefs, spec->probe_path, spec->attr.probe_offset,
                             spec->attr.config != 0, &spec->probe_definition));
    TRY(tracepoint_describe(tracefs, spec->probe_definition, spec));
    spec->attr.uprobe_path = spec->attr.probe_offset = 0;
    return NULL;
}
