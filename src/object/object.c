#include "object/object.h"

#include "object/debug_file.h"
#include "object/libdw.h"
#include "object/split_units.h"

enum {
    MOST_SEGMENTS = 256
};

struct object {
    struct image *image;
    struct file_place place;
    VECTOR(GElf_Phdr) segments;

    struct image *debug_image;
    char *debug_path;
    struct image *mini_image;
    struct image *shared_image;
    Dwarf *dwarf;
    Dwarf *shared_dwarf;
    struct split_units split_units;
    bool sought_debug_image;
    bool sought_mini_image;
    bool sought_dwarf;
};

/* Takes the image. */
static struct pevkit_error *create(struct image *image, const char *path, struct object **object)
{
    AUTO(image) struct image *owned = image;
    AUTO(object) struct object *made = calloc(1, sizeof *made);
    TRY_ALLOC(made);
    made->image = TAKE(owned);
    TRY_ALLOC(made->place.path = strdup(path));
    GElf_Phdr segment;
    for (int i = 0; i < image->header.e_phnum; i++)
        if (gelf_getphdr(image->elf, i, &segment) && segment.p_type == PT_LOAD)
            TRY(vector_push(&made->segments, segment));
    if (made->segments.count > MOST_SEGMENTS)
        return error_new(PEVKIT_ERROR_LIMIT, "it has more than %d segments", MOST_SEGMENTS);
    *object = TAKE(made);
    return NULL;
}

struct pevkit_error *object_open(int fd, const char *path, struct object **object)
{
    AUTO_CLOSE int owned = fd;
    struct image *image;
    TRY(image_open(owned, &image));
    return create(image, path, object);
}

struct pevkit_error *object_from_memory(const void *bytes, size_t size, const char *path,
                                        struct object **object)
{
    struct image *image;
    TRY(image_from_memory(bytes, size, &image));
    return create(image, path, object);
}

void object_destroy(struct object *object)
{
    if (!object)
        return;
    split_units_deinit(&object->split_units);
    if (object->dwarf)
        libdw.dwarf_end(object->dwarf);
    if (object->shared_dwarf)
        libdw.dwarf_end(object->shared_dwarf);
    image_destroy(object->shared_image);
    image_destroy(object->mini_image);
    image_destroy(object->debug_image);
    image_destroy(object->image);
    vector_deinit(&object->segments);
    free(object->debug_path);
    free(object->place.path);
    free(object);
}

void object_set_root(struct object *object, const struct file_root *root)
{
    object->place.root = root;
}

void object_set_server(struct object *object, struct debug_server *server)
{
    object->place.server = server;
}

static Elf *elf_with_tables(struct image *image)
{
    if (!image)
        return NULL;
    image_load_tables(image);
    return image->elf;
}

Elf *object_elf(const struct object *object)
{
    return elf_with_tables(object->image);
}

Elf_Data *object_section_data(const struct object *object, Elf_Scn *section)
{
    return image_load_section(object->image, section);
}

const void *object_bytes(const struct object *object, uint64_t offset, uint64_t size)
{
    return image_load(object->image, offset, size);
}

struct cursor object_bytes_at(const struct object *object, uint64_t address, uint64_t size)
{
    uint64_t offset;
    const void *bytes = object_address_to_offset(object, address, &offset)
                            ? image_load(object->image, offset, size)
                            : NULL;
    return cursor_over(bytes, bytes ? size : 0);
}

Elf_Scn *object_find_section(const struct object *object, const char *name)
{
    return image_find_section(object->image, name);
}

bool object_has_changed(const struct object *object)
{
    return object->image->changed;
}

bool object_is_over_limit(const struct object *object)
{
    return object->image->is_over_limit ||
           (object->debug_image && object->debug_image->is_over_limit) ||
           (object->shared_image && object->shared_image->is_over_limit);
}

uint64_t object_file_size(const struct object *object)
{
    return object->image->size;
}

const GElf_Ehdr *object_header(const struct object *object)
{
    return &object->image->header;
}

GElf_Phdr object_find_segment(const struct object *object, uint32_t type)
{
    GElf_Phdr segment;
    for (int i = 0; i < object->image->header.e_phnum; i++)
        if (gelf_getphdr(object->image->elf, i, &segment) && segment.p_type == type)
            return segment;
    return (GElf_Phdr){0};
}

uint16_t object_machine(const struct object *object)
{
    return object->image->header.e_machine;
}

const struct pevkit_build_id *object_build_id(const struct object *object)
{
    return &object->image->build_id;
}

/* By exact bounds: lld and mold put the ends of two segments in one page of the file. */
bool object_offset_to_address(const struct object *object, uint64_t offset, uint64_t *address)
{
    bool found = false;
    vector_for_each(segment, &object->segments) {
        if (offset - segment->p_offset >= segment->p_filesz)
            continue;
        *address = offset - segment->p_offset + segment->p_vaddr;
        found = true;
        if (segment->p_flags & PF_X)
            break;
    }
    return found;
}

bool object_address_to_offset(const struct object *object, uint64_t address, uint64_t *offset)
{
    vector_for_each(segment, &object->segments) {
        if (address - segment->p_vaddr < segment->p_filesz) {
            *offset = address - segment->p_vaddr + segment->p_offset;
            return true;
        }
    }
    return false;
}

static struct image *debug_image(struct object *object)
{
    if (!object->sought_debug_image)
        object->debug_image = debug_file_find(object->image, &object->place, &object->debug_path);
    object->sought_debug_image = true;
    return object->debug_image;
}

Elf *object_debug_elf(struct object *object)
{
    return elf_with_tables(debug_image(object));
}

Elf *object_mini_debug_elf(struct object *object)
{
    if (!object->sought_mini_image)
        object->mini_image = debug_file_unpack_mini(object->image);
    object->sought_mini_image = true;
    return elf_with_tables(object->mini_image);
}

static bool has_units(const struct image *image)
{
    return image &&
           (image_find_section(image, ".debug_info") || image_find_section(image, ".zdebug_info"));
}

static struct image *dwarf_image(struct object *object)
{
    if (!has_units(object->image) && has_units(debug_image(object)))
        return object->debug_image;
    return object->image;
}

struct cursor object_debug_frame(struct object *object)
{
    struct cursor own = image_debug_frame(object->image);
    if (own.remaining || has_units(object->image) || !debug_image(object))
        return own;
    return image_debug_frame(object->debug_image);
}

static struct image *find_shared_image(struct image *image, const struct file_place *place)
{
    const Elf_Data *link =
        image_load_section(image, image_find_section(image, ".gnu_debugaltlink"));
    return link ? debug_file_find_shared(link, place) : NULL;
}

static Dwarf *begin_dwarf(struct image *image)
{
    image_load_dwarf(image);
    if (image->changed || error_discard(libdw_load()))
        return NULL;
    return libdw.dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
}

Dwarf *object_dwarf(struct object *object)
{
    if (object->sought_dwarf)
        return object->dwarf;
    object->sought_dwarf = true;
    struct image *image = dwarf_image(object);
    if (!has_units(image))
        return NULL;
    struct file_place place = object->place;
    if (image != object->image)
        place.path = object->debug_path;
    object->shared_image = find_shared_image(image, &place);
    object->dwarf = begin_dwarf(image);
    if (object->dwarf && object->shared_image) {
        object->shared_dwarf = begin_dwarf(object->shared_image);
        libdw.dwarf_setalt(object->dwarf, object->shared_dwarf);
    }
    return object->dwarf;
}

Dwarf_Die object_unit_contents(struct object *object, Dwarf_Die *unit)
{
    return split_units_contents(&object->split_units, dwarf_image(object), &object->place, unit);
}
