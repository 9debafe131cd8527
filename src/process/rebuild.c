#include "process/rebuild.h"

#include "base/cursor.h"
#include "kernel/maps.h"
#include "kernel/process_files.h"
#include <elf.h>

enum {
    MOST_SEGMENTS = 64,
    LARGEST_IMAGE = 512 << 20
};

enum section {
    TEXT = 1,
    DYNSTR,
    DYNSYM,
    SHSTRTAB,
    SECTION_COUNT
};

struct rebuild {
    struct buffer *image;
    uint64_t bias; /* from linked addresses to the process's */
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    Elf64_Shdr sections[SECTION_COUNT];
};

/* The file's lowest mapping, if the process still maps that file there; or 0. */
static uint64_t find_header(uint32_t tid, const struct pevkit_mapping *wanted)
{
    AUTO(maps_reader) struct maps_reader reader = {0};
    if (error_discard(maps_reader_init(&reader, (pid_t)tid)))
        return 0;
    struct pevkit_mapping first = {0};
    for (struct pevkit_mapping next; maps_reader_next(&reader, &next);) {
        if (next.inode && next.file_offset == 0 && next.inode != first.inode)
            first = next;
        if (wanted->start - next.start < next.length)
            return next.inode == first.inode && (!wanted->inode || wanted->inode == next.inode)
                       ? first.start
                       : 0;
    }
    return 0;
}

static const Elf64_Phdr *find_segment(const struct rebuild *rebuild, uint32_t type, uint32_t flags)
{
    for (size_t i = 0; i < rebuild->header.e_phnum; i++)
        if (rebuild->segments[i].p_type == type && (rebuild->segments[i].p_flags & flags) == flags)
            return &rebuild->segments[i];
    return NULL;
}

static bool read_headers(struct rebuild *rebuild, uint32_t tid, uint64_t base)
{
    Elf64_Ehdr *header = &rebuild->header;
    if (!process_read_memory(tid, base, header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_phnum > MOST_SEGMENTS ||
        !process_read_memory(tid, base + header->e_phoff, rebuild->segments,
                             header->e_phnum * sizeof(Elf64_Phdr)))
        return false;
    const Elf64_Phdr *lowest = find_segment(rebuild, PT_LOAD, 0);
    if (lowest)
        rebuild->bias = base - (lowest->p_vaddr - lowest->p_offset);
    return lowest;
}

/* Of the writable memory, which is the program's own data, only the dynamic section is read. */
static bool copy_segments(struct rebuild *rebuild, uint32_t tid)
{
    struct buffer *image = rebuild->image;
    for (size_t i = 0; i < rebuild->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &rebuild->segments[i];
        if (segment->p_type != PT_DYNAMIC &&
            (segment->p_type != PT_LOAD || segment->p_flags & PF_W))
            continue;
        if (segment->p_offset > LARGEST_IMAGE ||
            segment->p_filesz > LARGEST_IMAGE - segment->p_offset)
            return false;
        size_t end = ALIGN_UP(segment->p_offset + segment->p_filesz, 8);
        buffer_append_zeros(image, MAXIMUM(end, image->size) - image->size);
        if (image->failed || !image->bytes ||
            !process_read_memory(tid, segment->p_vaddr + rebuild->bias,
                                 image->bytes + segment->p_offset, segment->p_filesz))
            return false;
    }
    return image->size >= sizeof(Elf64_Ehdr);
}

/* The copied bytes from a linked address to the end of its segment. */
static struct cursor bytes_at(const struct rebuild *rebuild, uint64_t address)
{
    for (size_t i = 0; address && i < rebuild->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &rebuild->segments[i];
        uint64_t skipped = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && skipped < segment->p_filesz)
            return cursor_over(rebuild->image->bytes + segment->p_offset + skipped,
                               segment->p_filesz - skipped);
    }
    return (struct cursor){.overrun = true};
}

static void place(struct rebuild *rebuild, enum section index, uint32_t type, uint64_t address,
                  uint64_t size)
{
    const uint8_t *start = cursor_take((struct cursor[]){bytes_at(rebuild, address)}, size);
    if (start)
        rebuild->sections[index] = (Elf64_Shdr){
            .sh_type = type,
            .sh_flags = SHF_ALLOC | (index == TEXT ? SHF_EXECINSTR : 0),
            .sh_addr = address,
            .sh_offset = (uint64_t)(start - rebuild->image->bytes),
            .sh_size = size,
        };
}

static uint64_t dynamic_value(const struct rebuild *rebuild, int64_t tag)
{
    const Elf64_Phdr *segment = find_segment(rebuild, PT_DYNAMIC, 0);
    if (!segment)
        return 0;
    struct cursor entries =
        cursor_over(rebuild->image->bytes + segment->p_offset, segment->p_filesz);
    Elf64_Dyn entry;
    do
        cursor_copy(&entries, &entry, sizeof entry);
    while (entry.d_tag != tag && entry.d_tag != DT_NULL);
    return entry.d_tag == tag ? entry.d_un.d_val : 0;
}

/* glibc relocates these in place, and musl does not. */
static uint64_t dynamic_address(const struct rebuild *rebuild, int64_t tag)
{
    uint64_t value = dynamic_value(rebuild, tag);
    return value >= rebuild->bias ? value - rebuild->bias : value;
}

/* Only the hash table knows: the last symbol ends the chain of the highest bucket. */
static uint64_t count_symbols(const struct rebuild *rebuild)
{
    struct cursor table = bytes_at(rebuild, dynamic_address(rebuild, DT_HASH));
    if (cursor_u32(&table))
        return cursor_u32(&table);
    table = bytes_at(rebuild, dynamic_address(rebuild, DT_GNU_HASH));
    uint32_t bucket_count = cursor_u32(&table);
    uint32_t first_hashed = cursor_u32(&table);
    uint32_t filter_words = cursor_u32(&table);
    cursor_take(&table, sizeof(uint32_t) + filter_words * sizeof(uint64_t));
    uint64_t last = 0;
    for (uint32_t i = 0; i < bucket_count && !table.overrun; i++) {
        uint64_t start = cursor_u32(&table);
        last = MAXIMUM(last, start);
    }
    if (last < first_hashed)
        return 0;
    cursor_take_array(&table, last - first_hashed, sizeof(uint32_t));
    while (!(cursor_u32(&table) & 1) && !table.overrun)
        last++;
    return table.overrun ? 0 : last + 1;
}

/* The symbols' section numbers are the original's, so they are set to ours. */
static void place_symbols(struct rebuild *rebuild)
{
    place(rebuild, DYNSTR, SHT_STRTAB, dynamic_address(rebuild, DT_STRTAB),
          dynamic_value(rebuild, DT_STRSZ));
    place(rebuild, DYNSYM, SHT_DYNSYM, dynamic_address(rebuild, DT_SYMTAB),
          count_symbols(rebuild) * sizeof(Elf64_Sym));
    Elf64_Shdr *table = &rebuild->sections[DYNSYM];
    const Elf64_Shdr *text = &rebuild->sections[TEXT];
    table->sh_link = DYNSTR;
    table->sh_entsize = sizeof(Elf64_Sym);
    for (size_t done = 0; done < table->sh_size; done += sizeof(Elf64_Sym)) {
        uint8_t *bytes = rebuild->image->bytes + table->sh_offset + done;
        Elf64_Sym symbol;
        memcpy(&symbol, bytes, sizeof symbol);
        if (symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < SHN_LORESERVE)
            symbol.st_shndx =
                symbol.st_value - text->sh_addr < text->sh_size ? TEXT : SECTION_COUNT;
        memcpy(bytes, &symbol, sizeof symbol);
    }
}

static bool append_sections(struct rebuild *rebuild)
{
    static const char *const names[SECTION_COUNT] = {"", ".text", ".dynstr", ".dynsym",
                                                     ".shstrtab"};
    struct buffer *image = rebuild->image;
    Elf64_Shdr *name_table = &rebuild->sections[SHSTRTAB];
    *name_table = (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = image->size};
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        if (rebuild->sections[i].sh_type != SHT_NULL)
            rebuild->sections[i].sh_name = (uint32_t)(image->size - name_table->sh_offset);
        buffer_append(image, names[i], strlen(names[i]) + 1);
    }
    name_table->sh_size = image->size - name_table->sh_offset;
    buffer_append_zeros(image, ALIGN_UP(image->size, 8) - image->size);
    rebuild->header.e_shoff = image->size;
    rebuild->header.e_shentsize = sizeof(Elf64_Shdr);
    rebuild->header.e_shnum = SECTION_COUNT;
    rebuild->header.e_shstrndx = SHSTRTAB;
    buffer_append(image, rebuild->sections, sizeof rebuild->sections);
    memcpy(image->bytes, &rebuild->header, sizeof rebuild->header);
    return !image->failed;
}

bool rebuild_mapped_file(uint32_t tid, const struct pevkit_mapping *mapping, struct buffer *image)
{
    struct rebuild rebuild = {.image = image};
    uint64_t base = find_header(tid, mapping);
    if (!base || !read_headers(&rebuild, tid, base) || !copy_segments(&rebuild, tid))
        return false;
    const Elf64_Phdr *code = find_segment(&rebuild, PT_LOAD, PF_X);
    if (!code)
        return false;
    /* Where the code shares a segment with the headers, it may start at address 0. */
    uint64_t skipped = code->p_vaddr == 0;
    place(&rebuild, TEXT, SHT_PROGBITS, code->p_vaddr + skipped, code->p_filesz - skipped);
    place_symbols(&rebuild);
    return append_sections(&rebuild);
}
