/* The numbers and fixed structures of perf.data. docs/file-format.md describes the layout. */
#pragma once

#include "record/layout.h"

#define FILE_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" when little-endian */

struct file_section {
    uint64_t offset;
    uint64_t size;
};

/* All that the pipe layout has of a header. */
struct file_start {
    uint64_t magic;
    uint64_t header_size;
};

/* A table with a section for each bit of `features` follows the data. */
struct file_header {
    struct file_start start;
    uint64_t attr_entry_size; /* an attr, then the section that holds its ids */
    struct file_section attrs;
    struct file_section data;
    struct file_section event_types;
    uint64_t features[4];
};

enum tool_record_type {
    TOOL_ATTR = RECORD_FIRST_TOOL_TYPE,
    TOOL_TRACING_DATA = 66,
    TOOL_BUILD_ID = 67,
    TOOL_FINISHED_ROUND = 68,
    TOOL_AUXTRACE = 71,
    TOOL_EVENT_UPDATE = 78,
    TOOL_FEATURE = 80,
    TOOL_COMPRESSED = 81,
    TOOL_FINISHED_INIT = 82, /* perf ignores its payload, so it carries our notes */
    TOOL_COMPRESSED2 = 83,
    SIMPLEPERF_EVENT_ID = 32774,
    SIMPLEPERF_TRACING_DATA = 32777,
};

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_KERNEL_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_MACHINE = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_DIRECTORY = 24,
    FEATURE_COMPRESSION = 27,
    FEATURE_SIMPLEPERF_FILES = 128,
    FEATURE_SIMPLEPERF_META = 129,
    FEATURE_SIMPLEPERF_FILE_MESSAGES = 132,
    FEATURE_COUNT = 256,
};

enum {
    BUILD_ID_HAS_SIZE = 1 << 15, /* in `misc` */
    EVENT_UPDATE_NAME = 2,
};

/* Followed by the path. */
struct build_id_entry {
    struct perf_event_header header;
    int32_t pid;
    uint8_t bytes[20];
    uint8_t size;
    uint8_t reserved[3];
};

#define NOTE_MAGIC "PEVKIT\0"

enum {
    NOTE_VERSION = 1
};

enum note_kind {
    NOTE_BEGIN = 1,
    NOTE_END = 2,
    NOTE_NAME = 3,
    NOTE_NOTICE = 4,
    NOTE_IDS = 5,
    NOTE_ORIGIN = 6,
    NOTE_GENERATED_NAME = 7,
};

/* What only pevkit reads. A reader skips kinds that it does not know, but not versions. */
struct note_header {
    struct perf_event_header header;
    char magic[sizeof NOTE_MAGIC];
    uint32_t version;
    uint32_t kind;
};
