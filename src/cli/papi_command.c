/* pevkit papi: puts pevkit's libpapi first in the loader's path, and becomes the command. */
#include "base/descriptor_limit.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/messages.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#define RELINK "Link it with $(pkg-config --libs pevkit-papi)"

/* Looks beside the command, as in a build tree, and where an installation has it. */
static struct pevkit_error *find_library(char **library)
{
    static const char *const folders[] = {"papi", PAPI_INSTALLED_FOLDER};
    AUTO_FREE char *own_folder = realpath("/proc/self/exe", NULL);
    if (!own_folder)
        return error_system(errno, "cannot find pevkit's own folder");
    *strrchr(own_folder, '/') = 0;
    AUTO(buffer) struct buffer escaped = {0};
    for (const char *letter = own_folder; *letter; letter++)
        buffer_append_format(&escaped, "%s%c", strchr("*?[\\", *letter) ? "\\" : "", *letter);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        AUTO_FREE char *pattern =
            text_format("%s/%s/libpapi.so.*", buffer_text(&escaped), folders[i]);
        TRY_ALLOC(pattern);
        glob_t found = {0};
        *library = glob(pattern, 0, NULL, &found) == 0 ? realpath(found.gl_pathv[0], NULL) : NULL;
        globfree(&found);
        if (*library)
            return NULL;
    }
    return error_with_remedy(error_new(PEVKIT_ERROR_NOT_FOUND, "this pevkit has no libpapi"),
                             "Install PAPI 7's header (libpapi-dev), and build pevkit again.");
}

static struct pevkit_error *put_first_in_path(const char *library)
{
    const char *earlier = getenv("LD_LIBRARY_PATH") ?: "";
    if (strpbrk(library, ":;$"))
        return error_with_remedy(
            error_new(PEVKIT_ERROR_UNSUPPORTED, "LD_LIBRARY_PATH cannot name '%s'", library),
            "Move pevkit to a folder whose path has no ':', ';' or '$'.");
    AUTO_FREE char *path = text_format("%.*s%s%s", (int)(strrchr(library, '/') - library), library,
                                       *earlier ? ":" : "", earlier);
    TRY_ALLOC(path && setenv("LD_LIBRARY_PATH", path, 1) == 0);
    return NULL;
}

static char *executable_at(const char *path)
{
    struct stat status;
    bool is_executable =
        path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
    return is_executable ? realpath(path, NULL) : NULL;
}

/* The file that execvp() would run, or NULL. */
static char *find_program(const char *name)
{
    if (strchr(name, '/'))
        return executable_at(name);
    AUTO_FREE char *folders = strdup(getenv("PATH") ?: "/bin:/usr/bin");
    char *program = NULL;
    for (char *rest = folders, *folder; !program && (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = text_format("%s/%s", *folder ? folder : ".", name);
        program = executable_at(path);
    }
    return program;
}

static struct pevkit_error *check_privileges(const char *program)
{
    struct stat status = {0};
    stat(program, &status);
    const char *privilege = NULL;
    if ((status.st_mode & S_ISUID) && status.st_uid != getuid())
        privilege = "is setuid";
    else if ((status.st_mode & S_ISGID) && status.st_gid != getgid())
        privilege = "is setgid";
    else if (getuid() != 0 && getxattr(program, "security.capability", NULL, 0) > 0)
        privilege = "has file capabilities";
    if (!privilege)
        return NULL;
    return error_with_remedy(error_new(PEVKIT_ERROR_UNSUPPORTED,
                                       "it %s, so the loader ignores LD_LIBRARY_PATH", privilege),
                             RELINK ", or run pevkit as its owner.");
}

/* Symbols may have been stripped, but PAPI's code always names this variable of its own. */
static bool contains_papi(const char *path)
{
    /* Not a constant, or it would be in pevkit's own .rodata too. */
    static volatile char mark[] = "PAPI_CSV_EVENT_FILE";
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    bool found = false;
    for (Elf_Scn *section = NULL; !found && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        Elf_Data *data = name && text_equal(name, ".rodata") ? elf_rawdata(section, NULL) : NULL;
        found = data && data->d_buf && memmem(data->d_buf, data->d_size, (char *)mark, sizeof mark);
    }
    elf_end(elf);
    return found;
}

/* Asks the loader which libraries it would choose. That runs none of the program's code. */
static struct pevkit_error *list_libraries(char *program, struct buffer *list)
{
    Dl_info loader;
    int ends[2];
    if (!dladdr((void *)getauxval(AT_BASE), &loader) || pipe2(ends, O_CLOEXEC) != 0)
        return error_system(errno, "cannot ask the loader about it");
    AUTO_CLOSE int reading = ends[0];
    AUTO_CLOSE int writing = ends[1];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, writing, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, writing, STDERR_FILENO);
    char *arguments[] = {(char *)loader.dli_fname, "--list", program, NULL};
    pid_t child;
    int failure = posix_spawn(&child, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return error_system(failure, "cannot run '%s'", arguments[0]);
    close_and_forget(&writing);
    struct pevkit_error *error = file_read_descriptor(reading, "the loader's list", 1 << 24, list);
    close_and_forget(&reading);
    waitpid(child, NULL, 0);
    return error;
}

static struct pevkit_error *check_library(const char *name, const char *path, const char *ours)
{
    AUTO_FREE char *real_path = realpath(path, NULL);
    if (real_path && text_equal(real_path, ours))
        return NULL;
    if (!text_starts_with(basename(name), "libpapi.so"))
        return contains_papi(path)
                   ? error_with_remedy(error_new(PEVKIT_ERROR_UNSUPPORTED,
                                                 "PAPI is linked statically into '%s'", path),
                                       RELINK ".")
                   : NULL;
    if (strchr(name, '/'))
        return error_with_remedy(
            error_new(PEVKIT_ERROR_UNSUPPORTED, "it loads '%s' by its path", name),
            "Take that out of LD_PRELOAD if it is there. Otherwise:\n" RELINK ".");
    if (!text_equal(name, basename(ours)))
        return error_with_remedy(error_new(PEVKIT_ERROR_UNSUPPORTED,
                                           "it needs another soname, %s, and pevkit's is %s", name,
                                           basename(ours)),
                                 "Build it and pevkit against the same papi.h.");
    return error_with_remedy(
        error_new(PEVKIT_ERROR_UNSUPPORTED, "an RPATH leads the loader to '%s' first", path),
        RELINK ", or with -Wl,--enable-new-dtags.");
}

/* Lines are "\tNAME => PATH (ADDRESS)" or "\tPATH (ADDRESS)"; a missing library ends the list. */
static struct pevkit_error *check_line(char *line, const char *ours)
{
    static const char missing[] = "error while loading shared libraries: ";
    char *name = strstr(line, missing);
    if (name) {
        name += strlen(missing);
        *strchrnul(name, ':') = 0;
        return text_starts_with(name, "libpapi.so") ? check_library(name, "", ours) : NULL;
    }
    char *address = strrchr(line, '(');
    if (*line != '\t' || !address)
        return NULL;
    address[-1] = 0;
    char *arrow = strstr(line, " => ");
    if (arrow)
        *arrow = 0;
    return check_library(line + 1, arrow ? arrow + strlen(" => ") : line + 1, ours);
}

static struct pevkit_error *check_program(char *program, const char *ours)
{
    TRY(check_privileges(program));
    if (contains_papi(program))
        return error_with_remedy(
            error_new(PEVKIT_ERROR_UNSUPPORTED, "PAPI is linked into it statically"), RELINK ".");
    AUTO(buffer) struct buffer list = {0};
    TRY(list_libraries(program, &list));
    AUTO_FREE char *lines = strdup(buffer_text(&list));
    TRY_ALLOC(lines);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
        TRY(check_line(line, ours));
    return NULL;
}

/* An argument may be what a launcher such as mpirun runs, or only a file, so it gets a warning. */
static struct pevkit_error *check_command(char **command, const char *ours)
{
    for (char **word = command; *word; word++) {
        AUTO_FREE char *program = word == command ? find_program(*word) : executable_at(*word);
        AUTO(pevkit_error)
        struct pevkit_error *error = program ? check_program(program, ours) : NULL;
        if (!error)
            continue;
        error = error_with_context(error, "'%s' would not get pevkit's libpapi", *word);
        if (word == command)
            return TAKE(error);
        message_print_error(error);
    }
    return NULL;
}

static struct pevkit_error *run(struct invocation *invocation)
{
    char **command = invocation->operands;
    if (!command[0])
        return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "there is no command to run"),
                                 "Give one after --, as in: pevkit papi -- papi_avail");
    AUTO_FREE char *library = NULL;
    TRY(find_library(&library));
    TRY(put_first_in_path(library));
    TRY(check_command(command, library));
    descriptor_limit_restore();
    execvp(command[0], command);
    return error_new(errno == ENOENT ? PEVKIT_ERROR_COMMAND_NOT_FOUND
                                     : PEVKIT_ERROR_COMMAND_NOT_RUN,
                     "cannot run '%s': %s", command[0], strerror(errno));
}

const struct command papi_command = {
    .name = "papi",
    .summary = "run a program linked against PAPI on pevkit's libpapi",
    .operands = "-- CMD [ARGUMENT...]",
    .description = "Runs the command, and whatever it starts, on pevkit's libpapi in place of "
                   "PAPI's. A program that would still get PAPI's own library is refused, with the "
                   "reason: static linking, an RPATH, another soname, or setuid.",
    .option_groups = (const struct option_group *const[]){NULL},
    .run = run,
};
