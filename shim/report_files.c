#include "shim/report_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/output_file.h"
#include "report/records.h"
#include "report/values_writer.h"

enum { TAKEN = -EEXIST, MAX_NAMES = 100, HEADER_PEEK = 256 };
enum { VALUES_PATH_SIZE = PATH_MAX + sizeof VALUES_SUFFIX };

/* It and its numbered forms fit NAMES_IN_FOLDER. */
#define NAME_IN_FOLDER "rank-%r.json"

unsigned long process_rank(void)
{
    static const char *const names[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID",
                                        "LOCAL_RANK"};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *rank = getenv(names[i]);

        if (rank && *rank)
            return strtoul(rank, NULL, 10);
    }
    return 0;
}

static FILE *open_process_file(long pid, const char *name)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%ld/%s", pid, name);
    return fopen(path, "re");
}

static bool started_under_shim(long pid)
{
    FILE *file = open_process_file(pid, "environ");
    char *entry = NULL;
    size_t capacity = 0;
    bool found = false;

    while (file && !found && getdelim(&entry, &capacity, '\0', file) > 0)
        found = strncmp(entry, "LD_PRELOAD=", strlen("LD_PRELOAD=")) == 0 &&
                strstr(entry, "libphaseshim");
    free(entry);
    if (file)
        fclose(file);
    return found;
}

/* A field of /proc/PID/stat, numbered as in proc(5); 0 if it cannot be read. */
static long process_statistic(long pid, int field)
{
    FILE *file = open_process_file(pid, "stat");
    char line[1024] = "";

    if (file) {
        line[fread(line, 1, sizeof line - 1, file)] = '\0';
        fclose(file);
    }
    /* The name, field 2, may hold spaces and brackets. */
    const char *at = strrchr(line, ')');
    for (int passed = 2; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at ? strtol(at, NULL, 10) : 0;
}

/* The oldest ancestor with the shim preloaded names the family. A variable would be simpler, but
 * the program would see it. */
void process_family(char family[FAMILY_SIZE])
{
    enum { PARENT = 4, START_TIME = 22 };
    long eldest = getpid();

    for (long pid = getppid(); pid > 0 && started_under_shim(pid);
         pid = process_statistic(pid, PARENT))
        eldest = pid;
    snprintf(family, FAMILY_SIZE, "%ld@%ld", eldest, process_statistic(eldest, START_TIME));
}

static bool expand(const char *pattern, char *path, size_t size)
{
    size_t length = 0;

    for (const char *at = pattern; *at && length < size; at++) {
        if (at[0] == '%' && (at[1] == 'p' || at[1] == 'r')) {
            unsigned long number = *++at == 'p' ? (unsigned long)getpid() : process_rank();

            length += (size_t)snprintf(path + length, size - length, "%lu", number);
        } else {
            at += at[0] == '%' && at[1] == '%';
            path[length++] = *at;
        }
    }
    if (length >= size)
        return false;
    path[length] = '\0';
    return true;
}

static bool is_folder(const char *path)
{
    struct stat status;

    return path[strlen(path) - 1] == '/' || (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

static bool name_in_folder(char *path, size_t size)
{
    size_t length = strlen(path);
    const char *name = path[length - 1] == '/' ? NAME_IN_FOLDER : "/" NAME_IN_FOLDER;

    return expand(name, path + length, size - length);
}

/* Returns 0 or a negative errno. Other ranks may be making the same ones. */
static int make_folders(char *path)
{
    int error = 0;

    for (char *slash = path; !error && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(path, F_OK) != 0 && mkdir(path, ACCESSPERMS) != 0 && errno != EEXIST)
            error = -errno;
        *slash = '/';
    }
    return error;
}

/* run.json becomes run.PID.json, and run.PID-2.json if even that is taken. */
static void number_path(const char *wanted, int attempt, char *path, size_t size)
{
    const char *dot = strrchr(wanted, '.');
    int stem = (int)(dot && !strchr(dot, '/') ? (size_t)(dot - wanted) : strlen(wanted));
    char ordinal[16] = "";

    if (attempt > 1)
        snprintf(ordinal, sizeof ordinal, "-%d", attempt);
    snprintf(path, size, "%.*s.%d%s%s", stem, wanted, (int)getpid(), ordinal, wanted + stem);
}

/* Gives an empty one if the file is not a report. */
static void read_family(int fd, char family[FAMILY_SIZE])
{
    static const char key[] = "\"family\":\"";
    char header[HEADER_PEEK] = "";
    bool is_report = pread(fd, header, sizeof header - 1, 0) > 0 && strstr(header, REPORT_FORMAT);
    const char *found = is_report ? strstr(header, key) : NULL;
    const char *value = found ? found + strlen(key) : "";

    snprintf(family, FAMILY_SIZE, "%.*s", (int)strcspn(value, "\""), value);
}

static bool is_unlinked(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 && status.st_nlink == 0;
}

static void remove_values(const char *report_path, char path[VALUES_PATH_SIZE])
{
    snprintf(path, VALUES_PATH_SIZE, "%s" VALUES_SUFFIX, report_path);
    unlink(path);
}

/* Returns 0 or a negative errno. The old file is never written into: it may be somebody else's,
 * open to others, or linked elsewhere. */
static int remove_report(const char *path, const char *family, char replaced[FAMILY_SIZE])
{
    int fd = output_file_open(path, 0);
    struct stat status;
    int error = 0;

    if (fd < 0)
        return fd == -ENOENT ? 0 : fd;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        error = -ESPIPE;
    else if (!output_file_lock(fd) || is_unlinked(fd))
        error = TAKEN;
    if (!error)
        read_family(fd, replaced);
    if (!error && strcmp(replaced, family) == 0)
        error = TAKEN;
    if (!error)
        remove_values(path, (char[VALUES_PATH_SIZE]){0});
    if (!error && unlink(path) != 0) {
        error = -errno;
        /* It must still not be taken for this run's. */
        if (*replaced && status.st_nlink == 1 && ftruncate(fd, 0) != 0)
            error = -errno;
    }
    close(fd);
    return error;
}

/* Returns a descriptor or a negative errno. `replaced` is the family whose report was there. */
static int claim_report(const struct report_files *files, char replaced[FAMILY_SIZE])
{
    size_t size = files->opening ? strlen(files->opening) : 0;
    int error = remove_report(files->path, files->family, replaced);
    int fd = error ? error : output_file_create(files->path, files->opening, size);

    if (fd < 0 || (output_file_lock(fd) && !is_unlinked(fd)))
        return fd;
    close(fd);
    return TAKEN;
}

static void remove_if_of_family(int folder, const char *name, const char *family)
{
    int fd = openat(folder, name, O_RDWR | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    char values[NAME_MAX + sizeof VALUES_SUFFIX];
    char found[FAMILY_SIZE];

    if (fd < 0)
        return;
    /* Read before it is locked too, so as not to get in the way of a rank that is claiming it. */
    read_family(fd, found);
    if (strcmp(found, family) == 0 && output_file_lock(fd)) {
        read_family(fd, found);
        snprintf(values, sizeof values, "%s" VALUES_SUFFIX, name);
        if (strcmp(found, family) == 0 && !is_unlinked(fd)) {
            unlinkat(folder, values, 0);
            unlinkat(folder, name, 0);
        }
    }
    close(fd);
}

/* A folder is read as one run, so what is left of the run that `path` held must go too. */
static void remove_earlier_run(char *path, const char *family)
{
    char *slash = strrchr(path, '/');

    *slash = '\0';
    DIR *folder = opendir(*path ? path : "/");
    *slash = '/';
    for (const struct dirent *file; folder && (file = readdir(folder));)
        /* To close our own report, by any descriptor, would drop its lock. */
        if (fnmatch(NAMES_IN_FOLDER, file->d_name, 0) == 0 && strcmp(file->d_name, slash + 1) != 0)
            remove_if_of_family(dirfd(folder), file->d_name, family);
    if (folder)
        closedir(folder);
}

static int create_values(const struct report_files *files)
{
    struct values_header header = values_opening(files->run_id);
    char path[VALUES_PATH_SIZE];

    remove_values(files->path, path);
    return output_file_create(path, &header, sizeof header);
}

static const char *describe_error(int error)
{
    if (error == -ELOOP)
        return "it is a symbolic link";
    return error == -ESPIPE ? "it is not a regular file" : strerror(-error);
}

bool report_files_claim(const char *pattern, struct report_files *files, char *problem,
                        size_t problem_size)
{
    char wanted[PATH_MAX - 32];
    char replaced[FAMILY_SIZE] = "";
    int fd = -ENAMETOOLONG;

    snprintf(files->path, sizeof files->path, "%.200s", pattern);
    bool fits = expand(pattern, wanted, sizeof wanted);
    bool in_folder = fits && is_folder(wanted);

    if (fits && (!in_folder || name_in_folder(wanted, sizeof wanted))) {
        snprintf(files->path, sizeof files->path, "%s", wanted);
        fd = make_folders(wanted);
    }
    if (fd == 0)
        fd = claim_report(files, replaced);
    files->renamed = fd == TAKEN && !in_folder;
    for (int attempt = 1; fd == TAKEN && attempt < MAX_NAMES; attempt++) {
        number_path(wanted, attempt, files->path, sizeof files->path);
        fd = claim_report(files, replaced);
    }
    if (fd >= 0 && in_folder && *replaced && strcmp(replaced, files->family) != 0)
        remove_earlier_run(files->path, replaced);
    files->report_fd = fd;
    files->values_fd = fd < 0 ? fd : create_values(files);
    if (files->values_fd >= 0)
        return true;
    if (files->report_fd >= 0)
        close(files->report_fd);
    snprintf(problem, problem_size,
             "cannot write %.300s%s: %s; set PHASESHIM_OUTPUT to a file in a writable folder",
             files->path, files->report_fd >= 0 ? VALUES_SUFFIX : "",
             describe_error(files->values_fd));
    return false;
}
