/* One sample of a script, named and ready to be written in either format. */
#pragma once

#include "export/tracepoint.h"
#include "profile/model.h"

enum script_field {
    FIELD_COMM = 1 << 0,
    FIELD_PID = 1 << 1,
    FIELD_TID = 1 << 2,
    FIELD_CPU = 1 << 3,
    FIELD_TIME = 1 << 4,
    FIELD_PERIOD = 1 << 5,
    FIELD_EVENT = 1 << 6,
    FIELD_TRACE = 1 << 7,
    FIELD_ADDR = 1 << 8,
    FIELD_IP = 1 << 9,
    FIELD_SYM = 1 << 10,
    FIELD_SYMOFF = 1 << 11,
    FIELD_DSO = 1 << 12,
    FIELD_SRCLINE = 1 << 13,
    FIELD_BRSTACK = 1 << 14,
};

/* A function at one address of a stack: inlined ones come before their host. */
struct script_frame {
    uint64_t address;
    uint64_t identity;        /* 33 bits, the same for frames that differ only in their address */
    uint64_t function_offset; /* of the address, from the start of the host */
    const char *function;     /* demangled; NULL if unknown */
    const char *module;       /* NULL if nothing was mapped */
    const char *file;
    uint32_t line;
    bool has_offset;
    bool inlined;
    bool in_kernel;
};

struct script_sample {
    const struct pevkit_record *record;
    unsigned fields;
    const char *thread_name;
    struct tracepoint *tracepoint; /* NULL if there are no fields to decode */
    const struct script_frame *frames;
    size_t frame_count;
    bool has_stack; /* else the frames are those of the sampled instruction */
    bool cut;
};

struct script_layout {
    int event_width;
    bool nanoseconds;
};

MUST_USE struct pevkit_error *script_append_text(const struct script_sample *sample,
                                                 const struct script_layout *layout,
                                                 struct buffer *text);

/* Each distinct frame as JSON, made once. All zeros is empty. */
struct json_frames {
    struct hash_map texts;
};

void json_frames_deinit(struct json_frames *frames);

MUST_USE struct pevkit_error *script_append_json(const struct script_sample *sample,
                                                 struct json_frames *known, struct buffer *text);
