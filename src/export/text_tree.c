/* A call tree as text. A run of calls that hardly branches shares a line. */
#include "base/text.h"
#include "export/call_tree.h"
#include "export/text.h"

enum {
    BRIEF_LINES = 24,
    USUAL_WIDTH = 120,
    LEAST_ROOM = 40,
    DEEPEST_INDENT = 64,
    ARROW_LENGTH = 3
};

/* A call stays on its caller's line if it has this much of the weight that the line began with. */
#define SAME_LINE_SHARE 0.9

struct tree_line {
    uint32_t first;
    uint32_t last;
    uint32_t depth;
};

struct tree_writer {
    const struct view *view;
    struct call_tree tree;
    bool top_down;
    bool brief;
    uint64_t least_weight;
    VECTOR(struct tree_line) lines;
    VECTOR(struct tree_line) pending;
    VECTOR(const char *) names;
    struct string_table escaped_names;
    bool continues[DEEPEST_INDENT + 1]; /* whether the line at each depth has a later sibling */
};

static void tree_writer_deinit(struct tree_writer *writer)
{
    call_tree_deinit(&writer->tree);
    vector_deinit(&writer->lines);
    vector_deinit(&writer->pending);
    vector_deinit(&writer->names);
    string_table_deinit(&writer->escaped_names);
}
DEFINE_AUTO_VALUE(tree_writer)

static bool is_shown(const struct tree_writer *writer, uint32_t node)
{
    return node != NO_ID &&
           (!writer->brief || writer->tree.nodes.items[node].total.weight >= writer->least_weight);
}

static uint32_t end_of_run(const struct tree_writer *writer, uint32_t first)
{
    const struct call_node *nodes = writer->tree.nodes.items;
    /* The function that was asked about, or that took the samples, keeps its own figure. */
    bool stands_alone = nodes[first].parent == CALL_TREE_ROOT &&
                        (writer->view->options.function || !writer->top_down);
    for (uint32_t last = first;; last = nodes[last].first_child) {
        uint32_t child = nodes[last].first_child;
        if (stands_alone || !is_shown(writer, child) ||
            is_shown(writer, nodes[child].next_sibling) ||
            (double)nodes[child].total.weight < SAME_LINE_SHARE * (double)nodes[first].total.weight)
            return last;
    }
}

static struct pevkit_error *plan_lines(struct tree_writer *writer)
{
    const struct call_node *nodes = writer->tree.nodes.items;
    writer->lines.count = 0;
    TRY(vector_push(&writer->pending,
                    (struct tree_line){.first = nodes[CALL_TREE_ROOT].first_child}));
    while (writer->pending.count) {
        struct tree_line line = writer->pending.items[--writer->pending.count];
        if (!is_shown(writer, line.first))
            continue;
        line.last = end_of_run(writer, line.first);
        TRY(vector_push(&writer->lines, line));
        TRY(vector_push(
            &writer->pending,
            (struct tree_line){.first = nodes[line.first].next_sibling, .depth = line.depth}));
        TRY(vector_push(&writer->pending, (struct tree_line){.first = nodes[line.last].first_child,
                                                             .depth = line.depth + 1}));
    }
    return NULL;
}

static struct pevkit_error *collect_names(struct tree_writer *writer, const struct tree_line *line)
{
    const struct call_node *nodes = writer->tree.nodes.items;
    AUTO(buffer) struct buffer escaped = {0};
    writer->names.count = 0;
    for (uint32_t node = line->first;; node = nodes[node].first_child) {
        const char *name;
        TRY(profile_function_label(writer->view->profile, nodes[node].function, &name));
        escaped.size = 0;
        text_append_escaped(&escaped, name);
        TRY(string_table_keep(&writer->escaped_names, buffer_text(&escaped), &name));
        TRY(vector_push(&writer->names, name));
        if (node == line->last)
            return buffer_status(&escaped);
    }
}

static const char *arrow(const struct tree_writer *writer)
{
    return writer->top_down ? " → " : " ← ";
}

static void write_guides(const struct tree_writer *writer, size_t depth, bool starts_line)
{
    for (size_t level = 1; level <= depth; level++) {
        bool continues = writer->continues[level];
        if (level == depth && starts_line)
            fputs(continues ? "├ " : "└ ", writer->view->out);
        else
            fputs(continues ? "│ " : "  ", writer->view->out);
    }
}

/* The first name, and as many of the last as fit. */
static void write_names_briefly(const struct tree_writer *writer, size_t room)
{
    const char *const *names = writer->names.items;
    size_t count = writer->names.count;
    size_t longest = count == 1 ? room : room / 2;
    size_t used = MINIMUM(text_view_length(names[0]), longest);
    size_t kept_from = count;
    for (; kept_from > 1; kept_from--) {
        used += ARROW_LENGTH + MINIMUM(text_view_length(names[kept_from - 1]), longest);
        size_t gap = kept_from > 2 ? ARROW_LENGTH + strlen("(99 more)") : 0;
        if (used + gap > room && kept_from < count)
            break;
    }
    text_print_within(writer->view->out, names[0], longest);
    if (kept_from > 1)
        fprintf(writer->view->out, "%s(%zu more)", arrow(writer), kept_from - 1);
    for (size_t i = kept_from; i < count; i++) {
        fputs(arrow(writer), writer->view->out);
        text_print_within(writer->view->out, names[i], longest);
    }
}

static void write_names_wrapped(const struct tree_writer *writer, size_t margin, size_t depth,
                                size_t room)
{
    FILE *out = writer->view->out;
    size_t used = 0;
    vector_for_each(name, &writer->names) {
        size_t length = text_view_length(*name) + ARROW_LENGTH;
        if (used && used + length > room) {
            fprintf(out, "\n%*s", (int)margin, "");
            write_guides(writer, depth, false);
            used = 0;
        }
        fprintf(out, "%s%s", name == writer->names.items ? "" : arrow(writer), *name);
        used += length;
    }
}

static struct pevkit_error *write_line(struct tree_writer *writer, const struct tree_line *line,
                                       size_t margin)
{
    const struct view *view = writer->view;
    const struct call_node *nodes = writer->tree.nodes.items;
    TRY(collect_names(writer, line));
    text_view_share(view, nodes[line->last].total);
    if (writer->top_down)
        text_view_share(view, nodes[line->last].self);
    fputs("  ", view->out);
    size_t depth = MINIMUM(line->depth, DEEPEST_INDENT);
    writer->continues[depth] = is_shown(writer, nodes[line->first].next_sibling);
    write_guides(writer, depth, true);
    if (line->depth > depth)
        fprintf(view->out, "(depth %u) ", line->depth);
    size_t used = margin + 2 * depth;
    size_t room = MAXIMUM(view->options.width ?: USUAL_WIDTH, used + LEAST_ROOM) - used;
    if (writer->brief)
        write_names_briefly(writer, room);
    else
        write_names_wrapped(writer, margin, depth, room);
    fputc('\n', view->out);
    return NULL;
}

static const char *title(const struct tree_writer *writer)
{
    if (writer->view->options.function)
        return writer->top_down ? "What it calls" : "What calls it";
    if (writer->brief)
        return "Hot call paths";
    return writer->top_down ? "Calls, from the outermost function" : "Functions and their callers";
}

struct pevkit_error *text_tree_write(const struct view *view, enum pevkit_view_tree direction,
                                     bool brief)
{
    AUTO(tree_writer)
    struct tree_writer writer = {.view = view,
                                 .top_down = direction == PEVKIT_TREE_TOP_DOWN,
                                 .brief = brief,
                                 .least_weight = view_least_weight(view, USUAL_TREE_PERCENT)};
    TRY(call_tree_build(&writer.tree, view, direction, writer.least_weight));
    TRY(plan_lines(&writer));
    while (brief && writer.lines.count > BRIEF_LINES && writer.least_weight < UINT64_MAX / 2) {
        writer.least_weight += writer.least_weight / 16 + 1;
        TRY(plan_lines(&writer));
    }

    AUTO(buffer) struct buffer heading = {0};
    text_view_share_title(view, &heading, writer.top_down ? "Total" : "Share");
    if (writer.top_down)
        text_view_share_title(view, &heading, "Self");
    size_t margin = heading.size + 2;
    buffer_append_format(&heading, "  %s", title(&writer));
    if (writer.least_weight)
        buffer_append_format(&heading, " (%.1f%% or more)",
                             view_percent(view, writer.least_weight));
    text_view_heading(view, buffer_text(&heading));
    vector_for_each(line, &writer.lines)
        TRY(write_line(&writer, line, margin));
    return buffer_status(&heading);
}
