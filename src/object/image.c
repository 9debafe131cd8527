#include "object/image.h"

#include "base/build_id.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <zlib.h>

enum {
    BLOCK_SIZE = 4096,
    COPY_SIZE = 2 << 20,
    FAULT_SIZE = 64 << 10, /* what the kernel maps of a file at a touch */
    SMALL_COPIES_KEPT = 128,
    LARGEST_NOTES = 1 << 20
};

#define LARGEST_FILE (UINT64_C(64) << 30)

/* For sandboxes that refuse process_vm_readv. */
static bool copy_through_pipe(uint8_t *to, const uint8_t *from, size_t size)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    AUTO_CLOSE int reader = ends[0];
    AUTO_CLOSE int writer = ends[1];
    for (size_t done = 0; done < size;) {
        ssize_t written = write(writer, from + done, size - done);
        if (written <= 0 || read(reader, to + done, (size_t)written) != written)
            return false;
        done += (size_t)written;
    }
    return true;
}

/* One call copies the range, and after it the file's opening. */
static bool copy_from_file(const struct image *image, void *to, size_t offset, size_t size,
                           uint8_t opening[static IMAGE_OPENING_SIZE])
{
    size_t opening_size = MINIMUM(image->size, IMAGE_OPENING_SIZE);
    struct iovec local[] = {{to, size}, {opening, opening_size}};
    struct iovec remote[] = {{image->file + offset, size}, {image->file, opening_size}};
    ssize_t copied = process_vm_readv(gettid(), local, 2, remote, 2, 0);
    if (copied < 0 && errno != EFAULT)
        return copy_through_pipe(to, image->file + offset, size) &&
               copy_through_pipe(opening, image->file, opening_size);
    return copied == (ssize_t)(size + opening_size);
}

/* The check comes after the copy, so that bytes of a newer file are never kept. */
static bool copy_unchanged(struct image *image, void *to, size_t offset, size_t size)
{
    uint8_t opening[IMAGE_OPENING_SIZE];
    if (!copy_from_file(image, to, offset, size, opening) ||
        memcmp(opening, image->opening, MINIMUM(image->size, IMAGE_OPENING_SIZE)) != 0)
        return false;
    /* The file's pages count as our memory beside their copies, but are slow to map again. */
    if (size >= FAULT_SIZE || ++image->small_copies % SMALL_COPIES_KEPT == 0)
        madvise(image->file, image->size, MADV_DONTNEED);
    return true;
}

static bool is_loaded(const struct image *image, size_t block)
{
    return image->loaded[block / 8] >> (block % 8) & 1;
}

static bool load_blocks(struct image *image, size_t first, size_t end)
{
    size_t offset = first * BLOCK_SIZE;
    size_t size = MINIMUM(end * BLOCK_SIZE, image->size) - offset;
    if (image->changed)
        return false;
    if (!copy_unchanged(image, image->bytes + offset, offset, size)) {
        memset(image->bytes + offset, 0, size);
        image->changed = true;
        return false;
    }
    for (size_t block = first; block < end; block++)
        image->loaded[block / 8] |= (uint8_t)(1U << (block % 8));
    return true;
}

const void *image_load(struct image *image, uint64_t offset, uint64_t size)
{
    if (offset > image->size || size > image->size - offset)
        return NULL;
    size_t end = image->file ? ALIGN_UP(offset + size, BLOCK_SIZE) / BLOCK_SIZE : 0;
    for (size_t block = offset / BLOCK_SIZE; block < end;) {
        size_t first = block;
        while (block < end && block - first < COPY_SIZE / BLOCK_SIZE && !is_loaded(image, block))
            block++;
        if (block == first)
            block++;
        else if (!load_blocks(image, first, block))
            return NULL;
    }
    return image->bytes + offset;
}

bool image_checksum(struct image *image, uint32_t *checksum)
{
    AUTO_FREE uint8_t *part = malloc(COPY_SIZE);
    *checksum = 0;
    for (size_t offset = 0; offset < image->size; offset += COPY_SIZE) {
        size_t size = MINIMUM(image->size - offset, COPY_SIZE);
        if (!part || !copy_unchanged(image, part, offset, size))
            return false;
        *checksum = (uint32_t)crc32_z(*checksum, part, size);
    }
    return true;
}

static void read_notes(struct image *image, uint64_t offset, uint64_t size, uint64_t alignment,
                       size_t *budget)
{
    if (image->build_id.size || size > *budget)
        return;
    *budget -= size;
    const void *notes = image_load(image, offset, size);
    if (notes)
        image->build_id = build_id_from_notes(cursor_over(notes, size), alignment);
}

/* Sections come first: a debug file's program headers describe another file. */
static void find_build_id(struct image *image)
{
    size_t budget = LARGEST_NOTES;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            read_notes(image, header.sh_offset, header.sh_size, header.sh_addralign, &budget);
    GElf_Phdr segment;
    for (int i = 0; i < image->header.e_phnum; i++)
        if (gelf_getphdr(image->elf, i, &segment) && segment.p_type == PT_NOTE)
            read_notes(image, segment.p_offset, segment.p_filesz, segment.p_align, &budget);
}

static bool begin_elf(struct image *image)
{
    elf_end(image->elf);
    image->elf = elf_memory((char *)image->bytes, image->size);
    return image->elf && gelf_getehdr(image->elf, &image->header);
}

static struct pevkit_error *not_elf(void)
{
    return error_new(PEVKIT_ERROR_FORMAT, "it is not an ELF file");
}

/* libelf may copy each section, so many that share their bytes would multiply the file. */
static bool sections_overlap(const struct image *image)
{
    uint64_t total = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            header.sh_offset <= image->size && header.sh_size <= image->size - header.sh_offset)
            total += header.sh_size;
    return total / 2 > image->size;
}

/* libelf would unpack a string table by itself, without our limit; no linker packs one. */
static void hide_packed_strings(const struct image *image)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB &&
            header.sh_flags & SHF_COMPRESSED)
            image_hide_section(section);
}

/* libelf reads the section headers when it begins, so it begins again once they are there. */
static struct pevkit_error *read_headers(struct image *image)
{
    elf_version(EV_CURRENT);
    if (!image_load(image, 0, MINIMUM(image->size, BLOCK_SIZE)) || !begin_elf(image))
        return not_elf();
    const GElf_Ehdr *header = &image->header;
    if (!image_load(image, header->e_phoff, gelf_fsize(image->elf, ELF_T_PHDR, header->e_phnum, 1)))
        return error_new(PEVKIT_ERROR_FORMAT, "it is truncated");
    image_load(image, header->e_shoff, gelf_fsize(image->elf, ELF_T_SHDR, header->e_shnum, 1));
    if (!begin_elf(image))
        return not_elf();
    if (sections_overlap(image))
        return error_new(PEVKIT_ERROR_LIMIT, "its sections add up to over twice its size");
    hide_packed_strings(image);
    image_load_section(image, elf_getscn(image->elf, header->e_shstrndx));
    find_build_id(image);
    return NULL;
}

static void *map(size_t size, int protection, int flags, int fd)
{
    void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_NORESERVE | flags, fd, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static struct pevkit_error *reserve(struct image *image, size_t size)
{
    if (size < sizeof(Elf32_Ehdr))
        return not_elf();
    if (size > LARGEST_FILE)
        return error_new(PEVKIT_ERROR_LIMIT, "it is larger than the limit of 64 GB");
    image->size = size;
    TRY_ALLOC(image->bytes = map(size + IMAGE_PADDING, PROT_READ | PROT_WRITE, MAP_ANONYMOUS, -1));
    return NULL;
}

struct pevkit_error *image_open(int fd, struct image **image)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return not_elf();
    AUTO(image) struct image *opened = calloc(1, sizeof *opened);
    TRY_ALLOC(opened);
    TRY(reserve(opened, (size_t)status.st_size));
    TRY_ALLOC(opened->loaded = calloc(opened->size / BLOCK_SIZE / 8 + 1, 1));
    opened->file = map(opened->size, PROT_READ, 0, fd);
    if (!opened->file || !copy_from_file(opened, opened->bytes, 0, 0, opened->opening))
        return error_system(errno, "it cannot be read");
    TRY(read_headers(opened));
    *image = TAKE(opened);
    return NULL;
}

struct pevkit_error *image_from_memory(const void *bytes, size_t size, struct image **image)
{
    AUTO(image) struct image *made = calloc(1, sizeof *made);
    TRY_ALLOC(made);
    TRY(reserve(made, size));
    memcpy(made->bytes, bytes, size);
    TRY(read_headers(made));
    *image = TAKE(made);
    return NULL;
}

void image_destroy(struct image *image)
{
    if (!image)
        return;
    elf_end(image->elf);
    vector_for_each(section, &image->unpacked_sections)
        free(*section);
    vector_deinit(&image->unpacked_sections);
    if (image->bytes)
        munmap(image->bytes, image->size + IMAGE_PADDING);
    if (image->file)
        munmap(image->file, image->size);
    free(image->loaded);
    free(image);
}
