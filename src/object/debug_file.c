#include "object/debug_file.h"

#include "base/build_id.h"
#include "base/text.h"
#include "object/unpack.h"

#define DEBUG_FOLDER "/usr/lib/debug"

struct search {
    const struct file_root *root;
    struct pevkit_build_id build_id;
    uint32_t checksum; /* decides if there is no build id */
    struct image *found;
    char *found_path;
};

static bool has_dwarf_or_symbols(const struct image *image)
{
    return image_find_section(image, ".debug_info") || image_find_section(image, ".zdebug_info") ||
           image_find_section(image, ".debug_str") || image_find_section(image, ".symtab");
}

static bool is_wanted(const struct search *search, struct image *image)
{
    uint32_t checksum;
    if (!has_dwarf_or_symbols(image))
        return false;
    if (search->build_id.size)
        return build_id_equal(&search->build_id, &image->build_id);
    return image_checksum(image, &checksum) && checksum == search->checksum;
}

/* Takes the descriptor. */
static struct image *open_wanted(const struct search *search, int taken)
{
    AUTO_CLOSE int fd = taken;
    AUTO(image) struct image *image = NULL;
    if (fd < 0 || error_discard(image_open(fd, &image)) || !is_wanted(search, image))
        return NULL;
    return TAKE(image);
}

PRINTF_LIKE(2) static void try_path(struct search *search, const char *format, ...)
{
    AUTO_FREE char *path = search->found ? NULL : TEXT_FORMAT_ARGUMENTS(format);
    if (!path)
        return;
    search->found = open_wanted(search, file_root_open(search->root, path));
    if (!search->found && search->root)
        search->found = open_wanted(search, file_root_open(NULL, path));
    if (search->found)
        search->found_path = TAKE(path);
}

char *debug_file_cache_path(const struct pevkit_build_id *build_id, const char *name)
{
    const char *home = secure_getenv("HOME");
    struct build_id_text hex = build_id_text(build_id);
    if (!home || !build_id->size)
        return NULL;
    return text_format("%s/.debug/.build-id/%.2s/%s/%s", home, hex.text, hex.text + 2, name);
}

static void try_build_id(struct search *search)
{
    if (!search->build_id.size)
        return;
    struct build_id_text hex = build_id_text(&search->build_id);
    try_path(search, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2);
    AUTO_FREE char *cached = debug_file_cache_path(&search->build_id, "debug");
    if (cached)
        try_path(search, "%s", cached);
}

static void try_server(struct search *search, const struct file_place *place)
{
    if (search->found || !(search->found_path = strdup(place->path)))
        return;
    search->found = open_wanted(
        search, debug_server_fetch(place->server, SERVED_DEBUG_FILE, &search->build_id));
}

/* The length of the path's folder, with its last slash. */
static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

static void try_debuglink(struct search *search, const Elf_Data *link, const char *path)
{
    struct cursor contents = cursor_over(link->d_buf, link->d_size);
    const char *name = cursor_string(&contents);
    cursor_take(&contents, 3 - strlen(name) % 4);
    search->checksum = cursor_u32(&contents);
    if (contents.overrun || strchr(name, '/'))
        return;
    int length = folder_length(path);
    if (!text_equal(path + length, name))
        try_path(search, "%.*s%s", length, path, name);
    try_path(search, "%.*s.debug/%s", length, path, name);
    try_path(search, DEBUG_FOLDER "/%.*s%s", length, path, name);
    /* A package that installs into /lib is mapped from /usr/lib where the two are merged. */
    if (text_starts_with(path, "/usr/"))
        try_path(search, DEBUG_FOLDER "%.*s%s", length - 4, path + 4, name);
}

struct image *debug_file_find(struct image *binary, const struct file_place *place,
                              char **found_path)
{
    struct search search = {.root = place->root, .build_id = binary->build_id};
    try_build_id(&search);
    const Elf_Data *link = image_load_section(binary, image_find_section(binary, ".gnu_debuglink"));
    if (link)
        try_debuglink(&search, link, place->path);
    try_server(&search, place);
    *found_path = search.found_path;
    return search.found;
}

struct image *debug_file_find_shared(const Elf_Data *link, const struct file_place *place)
{
    struct cursor contents = cursor_over(link->d_buf, link->d_size);
    const char *name = cursor_string(&contents);
    if (contents.remaining == 0)
        return NULL;
    struct search search = {.root = place->root,
                            .build_id = build_id_from_bytes(contents.position, contents.remaining)};
    try_path(&search, "%.*s%s", name[0] == '/' ? 0 : folder_length(place->path), place->path, name);
    try_build_id(&search);
    /* A relative name counts from the debug file's real folder, not from its build-id link. */
    const char *in_store = strstr(name, ".dwz/");
    if (in_store)
        try_path(&search, DEBUG_FOLDER "/%s", in_store);
    try_server(&search, place);
    free(search.found_path);
    return search.found;
}

struct image *debug_file_unpack_mini(struct image *binary)
{
    const Elf_Data *data = image_load_section(binary, image_find_section(binary, ".gnu_debugdata"));
    AUTO(buffer) struct buffer contents = {0};
    struct image *mini = NULL;
    if (data &&
        unpack_xz(cursor_over(data->d_buf, data->d_size), unpack_limit(data->d_size), &contents))
        error_discard(image_from_memory(contents.bytes, contents.size, &mini));
    return mini;
}
