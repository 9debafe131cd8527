/* What a recording may hold. docs/file-format.md lists these. */
#pragma once

enum {
    EVENT_LIMIT = 16384,
    ID_LIMIT = 4 << 20,
    ATTR_ENTRY_LIMIT = 4096 + 16,
    SECTION_BYTE_LIMIT = 64 << 20,
    DESCRIPTION_BYTE_LIMIT = 256 << 20, /* all names, build ids and formats together */
    STORED_NOTICE_LIMIT = 256,
    RECORD_TYPE_LIMIT = 1024,
    DIRECTORY_FILE_LIMIT = 4096,
    ORDER_WINDOW_BYTES = 128 << 20,
    DEFERRED_WINDOW_BYTES = 32 << 20,
    UNPACK_RATIO_LIMIT = 8192,
    UNPACK_FREE_BYTES = 64 << 20, /* the ratio applies beyond this */
};
