/* Every label is a string, since Pyroscope drops numbers. */
#include "export/pprof.h"

enum {
    SAMPLE_LABEL = 3,
    LABEL_KEY = 1,
    LABEL_TEXT = 2
};

#define KEY_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

static bool has_key(const char *label, const char *key, size_t length)
{
    return strncmp(label, key, length) == 0 && label[length] == '=';
}

struct pevkit_error *pprof_labels_check(const struct pevkit_view_options *options)
{
    if (options->label_count && options->format != PEVKIT_VIEW_PPROF)
        return error_new(PEVKIT_ERROR_USAGE, "only the pprof format has labels");
    for (size_t i = 0; i < options->label_count; i++) {
        const char *label = options->labels[i];
        size_t length = strspn(label, KEY_LETTERS "0123456789");
        if (!strspn(label, KEY_LETTERS) || label[length] != '=')
            return error_with_remedy(
                error_new(PEVKIT_ERROR_USAGE, "the label '%s' is not KEY=VALUE", label),
                "A key has letters, digits and _, and does not start with a digit.");
        for (size_t earlier = 0; earlier < i; earlier++)
            if (has_key(options->labels[earlier], label, length))
                return error_new(PEVKIT_ERROR_USAGE, "the label '%.*s' is given twice", (int)length,
                                 label);
    }
    return NULL;
}

struct labeller {
    const struct pevkit_view_options *options;
    struct pprof_strings *strings;
    struct buffer *out;
    struct buffer label;
    struct hash_map process_names; /* by source and pid */
};

static void labeller_deinit(struct labeller *labeller)
{
    buffer_deinit(&labeller->label);
    hash_map_deinit(&labeller->process_names);
}
DEFINE_AUTO_VALUE(labeller)

static struct pevkit_error *add_label(struct labeller *labeller, const char *key, const char *value)
{
    if (!value || !*value)
        return NULL;
    uint32_t index;
    TRY(pprof_string(labeller->strings, key, &index));
    wire_number(&labeller->label, LABEL_KEY, index);
    TRY(pprof_string(labeller->strings, value, &index));
    wire_number(&labeller->label, LABEL_TEXT, index);
    wire_nest(labeller->out, SAMPLE_LABEL, &labeller->label);
    return NULL;
}

static struct pevkit_error *add_unless_given(struct labeller *labeller, const char *key,
                                             const char *value)
{
    for (size_t i = 0; i < labeller->options->label_count; i++)
        if (has_key(labeller->options->labels[i], key, strlen(key)))
            return NULL;
    return add_label(labeller, key, value);
}

static struct pevkit_error *add_id(struct labeller *labeller, const char *key, uint32_t id)
{
    char text[16];
    snprintf(text, sizeof text, "%u", id);
    return id == NO_ID ? NULL : add_unless_given(labeller, key, text);
}

static struct pevkit_error *label_thread(struct labeller *labeller, struct profile_origin origin,
                                         const struct profile_thread *thread)
{
    const char *process = thread->pid == thread->tid
                              ? thread->name
                              : hash_map_find_pointer(&labeller->process_names,
                                                      hash_key_pair(thread->source, thread->pid));
    process = process ?: thread->process_name ?: thread->name;
    TRY(add_unless_given(labeller, "service_name", origin.program ?: process));
    TRY(add_unless_given(labeller, "hostname", origin.host));
    TRY(add_unless_given(labeller, "node", origin.host));
    TRY(add_unless_given(labeller, "comm", process));
    TRY(add_unless_given(labeller, "thread_name", thread->name));
    TRY(add_id(labeller, "thread_id", thread->tid));
    TRY(add_id(labeller, "pid", thread->pid));
    TRY(add_id(labeller, "rank", origin.rank));
    for (size_t i = 0; i < labeller->options->label_count; i++) {
        const char *label = labeller->options->labels[i];
        AUTO_FREE char *key = strndup(label, strcspn(label, "="));
        TRY_ALLOC(key);
        TRY(add_label(labeller, key, label + strlen(key) + 1));
    }
    return NULL;
}

struct pevkit_error *pprof_labels_build(struct pprof_labels *labels, const struct view *view,
                                        struct pprof_strings *strings)
{
    const struct pevkit_profile *profile = view->profile;
    AUTO(labeller)
    struct labeller labeller = {
        .options = &view->options, .strings = strings, .out = &labels->bytes};
    vector_for_each(thread, &profile->threads)
        if (thread->pid == thread->tid)
            TRY(hash_map_put_pointer(&labeller.process_names,
                                     hash_key_pair(thread->source, thread->pid),
                                     (void *)thread->name));
    TRY(vector_push(&labels->starts, 0));
    vector_for_each(thread, &profile->threads) {
        TRY(label_thread(&labeller, profile_origin_of(profile, thread->source), thread));
        TRY(vector_push(&labels->starts, labels->bytes.size));
    }
    return buffer_status(&labels->bytes);
}
