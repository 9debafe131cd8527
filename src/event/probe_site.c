#include "event/probe_site.h"

#include "base/number.h"
#include "base/text.h"
#include "object/object.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>

static char *find_library_in(const char *folder, const char *name)
{
    /* The bare .so comes last, since it is often a linker script. */
    static const char *const endings[] = {".so.[0-9]*", "", ".so"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        AUTO_FREE char *pattern = text_format("%s/%s%s", folder, name, endings[i]);
        glob_t matches;
        if (!pattern || !strstr(pattern + strlen(folder), ".so") ||
            glob(pattern, 0, NULL, &matches) != 0)
            continue;
        char *path = realpath(matches.gl_pathv[matches.gl_pathc - 1], NULL);
        globfree(&matches);
        return path;
    }
    return NULL;
}

/* In the folders that the dynamic linker searches, LD_LIBRARY_PATH first. */
static char *find_library(const char *name)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size;
    if (!program)
        return NULL;
    AUTO_FREE Dl_serinfo *folders =
        dlinfo(program, RTLD_DI_SERINFOSIZE, &size) == 0 ? malloc(size.dls_size) : NULL;
    char *path = NULL;
    if (folders && dlinfo(program, RTLD_DI_SERINFOSIZE, folders) == 0 &&
        dlinfo(program, RTLD_DI_SERINFO, folders) == 0)
        for (const Dl_serpath *folder = folders->dls_serpath;
             !path && folder != folders->dls_serpath + folders->dls_cnt; folder++)
            path = find_library_in(folder->dls_name, name);
    dlclose(program);
    return path;
}

static char *find_program(const char *name)
{
    const char *setting = secure_getenv("PATH");
    AUTO_FREE char *folders = setting ? strdup(setting) : NULL;
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *candidate = text_format("%s/%s", *folder ? folder : ".", name);
        if (candidate && access(candidate, X_OK) == 0)
            return realpath(candidate, NULL);
    }
    return NULL;
}

struct pevkit_error *probe_site_file(const struct scanner *scanner, struct word name, char **path)
{
    if (strchr(name.text, '/'))
        *path = realpath(name.text, NULL);
    else if (!(*path = find_program(name.text)))
        *path = find_library(name.text);
    if (*path)
        return NULL;
    return scanner_point(
        scanner, name.start,
        error_with_remedy(
            error_new(PEVKIT_ERROR_NOT_FOUND, "there is no program or library '%s'", name.text),
            "Give its path, such as ./NAME."));
}

/* Of several symbols with one name, callers reach the one that ranks highest. */
enum rank {
    NOT_FOUND,
    OLD_VERSION,
    LOCAL,
    EXPORTED
};

struct search {
    struct suggestion suggestion;
    enum rank rank;
    GElf_Sym symbol;
    uint64_t rival; /* the address of another of the same rank, or 0 */
};

static void consider(struct search *search, const char *name, const GElf_Sym *symbol, bool is_old)
{
    const char *wanted = search->suggestion.typed;
    size_t length = strcspn(name, "@");
    if (strncmp(name, wanted, length) != 0 || wanted[length]) {
        if (!search->rank && !name[length] && name[0] == wanted[0])
            suggestion_offer(&search->suggestion, name);
        return;
    }
    enum rank rank = GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? LOCAL : EXPORTED;
    if (is_old || (name[length] && name[length + 1] != '@'))
        rank = OLD_VERSION;
    if (rank > search->rank) {
        search->rank = rank;
        search->symbol = *symbol;
        search->rival = 0;
    } else if (rank == search->rank && symbol->st_value != search->symbol.st_value) {
        search->rival = symbol->st_value;
    }
}

static Elf_Data *section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return elf_getdata(section, NULL);
    return NULL;
}

static void search_table(Elf *elf, GElf_Word type, struct search *search)
{
    const GElf_Versym hidden = 0x8000;
    GElf_Shdr header;
    Elf_Data *versions = type == SHT_DYNSYM ? section_of_type(elf, SHT_GNU_versym, &header) : NULL;
    Elf_Data *symbols = section_of_type(elf, type, &header);
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        int kind = GELF_ST_TYPE(symbol.st_info);
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        GElf_Versym version = 0;
        if (versions)
            gelf_getversym(versions, i, &version);
        if (name && symbol.st_shndx != SHN_UNDEF && (kind == STT_FUNC || kind == STT_GNU_IFUNC))
            consider(search, name, &symbol, version & hidden);
    }
}

static struct pevkit_error *find_function(const struct scanner *scanner, struct object *object,
                                          const char *path, struct word function, uint64_t *address)
{
    struct search search = {.suggestion.typed = function.text};
    search_table(object_elf(object), SHT_DYNSYM, &search);
    if (search.rank != EXPORTED)
        search_table(object_elf(object), SHT_SYMTAB, &search);
    if (!search.rank)
        search_table(object_debug_elf(object), SHT_SYMTAB, &search);
    if (!search.rank)
        return scanner_suggest(
            scanner, function.start, &search.suggestion,
            "A stripped file needs its debug symbols. C++ and Rust names go as 'nm' shows them.",
            error_new(PEVKIT_ERROR_NOT_FOUND, "'%s' has no function '%s'", path, function.text));
    if (search.rival)
        return scanner_syntax_error(scanner, function.start,
                                    "several functions are called '%s': give an address, such as "
                                    "%#" PRIx64 " or %#" PRIx64,
                                    function.text, search.symbol.st_value, search.rival);
    if (GELF_ST_TYPE(search.symbol.st_info) == STT_GNU_IFUNC)
        return scanner_point(
            scanner, function.start,
            error_with_remedy(error_new(PEVKIT_ERROR_USAGE,
                                        "'%s' only chooses an implementation at start-up, so a "
                                        "probe on it would miss the calls",
                                        function.text),
                              "Name the implementation, which a profile shows."));
    *address = search.symbol.st_value;
    if (object_machine(object) == EM_PPC64)
        *address += (uint64_t)PPC64_LOCAL_ENTRY_OFFSET(search.symbol.st_other);
    return NULL;
}

struct pevkit_error *probe_site_offset(const struct scanner *scanner, const char *path,
                                       struct word function, uint64_t *offset)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_system(errno, "cannot open '%s'", path);
    AUTO(object) struct object *object = NULL;
    TRY(object_open(fd, path, &object));
    uint64_t address;
    if (!number_parse(function.text, &address))
        TRY(find_function(scanner, object, path, function, &address));
    if (!object_address_to_offset(object, address, offset))
        return scanner_syntax_error(scanner, function.start, "'%s' has nothing at %#" PRIx64, path,
                                    address);
    return NULL;
}
