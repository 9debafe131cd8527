/* A line for each distinct stack, THREAD;outermost;...;innermost COUNT, in the order of the names.
 */
#include "base/text.h"
#include "export/view.h"
#include <inttypes.h>

/* Stacks that differ only in what a line leaves out, such as the module, share a node. */
struct folded_node {
    uint32_t parent;
    uint32_t label;
    uint32_t first_child;
    uint32_t next_sibling;
    struct tally tally;
};

struct folder {
    struct pevkit_profile *profile;
    struct string_table labels;
    INTERNED(struct folded_node) nodes;
    VECTOR(uint32_t) function_labels; /* each plus 1 */
    struct hash_map places;           /* from a thread's node and a stack to the stack's node */
    VECTOR(uint32_t) path;
    struct buffer text;
};

static void folder_deinit(struct folder *folder)
{
    string_table_deinit(&folder->labels);
    interned_deinit(&folder->nodes);
    vector_deinit(&folder->function_labels);
    hash_map_deinit(&folder->places);
    vector_deinit(&folder->path);
    buffer_deinit(&folder->text);
}
DEFINE_AUTO_VALUE(folder)

static struct pevkit_error *add_label(struct folder *folder, const char *name, const char *suffix,
                                      uint32_t *label)
{
    struct buffer *text = &folder->text;
    text->size = 0;
    text_append_escaped(text, name);
    for (size_t i = 0; i < text->size; i++)
        if (text->bytes[i] == ';')
            text->bytes[i] = ':';
    buffer_append_text(text, suffix);
    TRY(string_table_intern(&folder->labels, buffer_text(text), label));
    return buffer_status(text);
}

static struct pevkit_error *descend(struct folder *folder, uint32_t label, uint32_t *node)
{
    return intern(&folder->nodes, label, node,
                  (struct folded_node){*node, label, NO_ID, NO_ID, {0}});
}

static struct pevkit_error *descend_to_function(struct folder *folder, uint32_t function,
                                                uint32_t *node)
{
    uint32_t *known = &folder->function_labels.items[function];
    if (!*known) {
        bool in_kernel = folder->profile->functions.items[function].kind == FUNCTION_KERNEL;
        const char *name;
        TRY(profile_function_label(folder->profile, function, &name));
        TRY(add_label(folder, name, in_kernel ? "_[k]" : "", known));
        ++*known;
    }
    return descend(folder, *known - 1, node);
}

static struct pevkit_error *add_entry(struct folder *folder, const struct profile_entry *entry)
{
    const struct pevkit_profile *profile = folder->profile;
    uint32_t label;
    uint32_t thread = 0;
    TRY(add_label(folder, profile->threads.items[entry->thread].name, "", &label));
    TRY(descend(folder, label, &thread));

    const struct hash_entry *known = NULL;
    folder->path.count = 0;
    for (uint32_t stack = entry->node;
         stack != NO_ID && !(known = hash_map_find(&folder->places, hash_key_pair(thread, stack)));
         stack = profile->nodes.items[stack].parent)
        TRY(vector_push(&folder->path, stack));
    uint32_t node = known ? (uint32_t)known->value : thread;
    for (size_t i = folder->path.count; i-- > 0;) {
        uint32_t stack = folder->path.items[i];
        TRY(descend_to_function(folder, profile_node_frame(profile, stack)->function, &node));
        TRY(hash_map_put(&folder->places, hash_key_pair(thread, stack), node));
    }
    tally_add(&folder->nodes.items[node].tally, entry->tally);
    return NULL;
}

static const char *label_of(const struct folder *folder, uint32_t node)
{
    return string_table_get(&folder->labels, folder->nodes.items[node].label);
}

static int compare_last_first(const void *a, const void *b, void *context)
{
    const struct folder *folder = context;
    uint32_t first = *(const uint32_t *)a;
    uint32_t second = *(const uint32_t *)b;
    return COMPARE(folder->nodes.items[first].parent, folder->nodes.items[second].parent)
               ?: strcmp(label_of(folder, second), label_of(folder, first));
}

static struct pevkit_error *link_children(struct folder *folder)
{
    struct folded_node *nodes = folder->nodes.items;
    AUTO_VECTOR VECTOR(uint32_t) order = {0};
    for (uint32_t node = 1; node < folder->nodes.count; node++)
        TRY(vector_push(&order, node));
    if (order.count)
        qsort_r(order.items, order.count, sizeof *order.items, compare_last_first, folder);
    vector_for_each(node, &order) {
        nodes[*node].next_sibling = nodes[nodes[*node].parent].first_child;
        nodes[nodes[*node].parent].first_child = *node;
    }
    return NULL;
}

static struct pevkit_error *write_lines(struct folder *folder, const struct view *view)
{
    FILE *out = view->out;
    const struct folded_node *nodes = folder->nodes.items;
    struct buffer *line = &folder->text;
    line->size = 0;
    for (uint32_t node = nodes[0].first_child; node != NO_ID;) {
        buffer_append_text(line, label_of(folder, node));
        buffer_append_text(line, ";");
        TRY(buffer_status(line));
        uint64_t count = view_count(view, nodes[node].tally);
        if (count) {
            fwrite(line->bytes, 1, line->size - 1, out);
            fprintf(out, " %" PRIu64 "\n", count);
        }
        uint32_t next = nodes[node].first_child;
        for (; next == NO_ID && node != 0; node = nodes[node].parent) {
            line->size -= strlen(label_of(folder, node)) + 1;
            next = nodes[node].next_sibling;
        }
        node = next;
    }
    return NULL;
}

struct pevkit_error *folded_view_write(struct view *view)
{
    TRY(view_choose_one_event(view));
    AUTO(folder) struct folder folder = {.profile = view->profile};
    TRY(vector_extend_to(&folder.function_labels, view->profile->functions.count));
    TRY(descend(&folder, NO_ID, &(uint32_t){NO_ID}));
    view_for_each_entry(entry, view)
        TRY(add_entry(&folder, entry));
    TRY(link_children(&folder));
    return write_lines(&folder, view);
}
