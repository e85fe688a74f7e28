#include "shim/report_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/records.h"

enum { TAKEN = -EEXIST, MAX_NAMES = 100, PRIVATE = 0600, HEADER_PEEK = 256 };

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
static void name_family(char *family, size_t size)
{
    enum { PARENT = 4, START_TIME = 22 };
    long eldest = getpid();

    for (long pid = getppid(); pid > 0 && started_under_shim(pid);
         pid = process_statistic(pid, PARENT))
        eldest = pid;
    snprintf(family, size, "%ld@%ld", eldest, process_statistic(eldest, START_TIME));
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

static bool written_by_family(int fd, const char *family)
{
    char header[HEADER_PEEK] = "";
    char quoted[64];

    snprintf(quoted, sizeof quoted, "\"%s\"", family);
    return pread(fd, header, sizeof header - 1, 0) > 0 && strstr(header, quoted);
}

/* Returns a descriptor or a negative errno. Never that of a closed standard stream, or the
 * program's own output would land in our file. */
static int open_private(const char *path, int flags)
{
    int fd = open(path, flags | O_CREAT | O_CLOEXEC, PRIVATE);

    if (fd < 0 || fd > STDERR_FILENO)
        return fd < 0 ? -errno : fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int result = moved < 0 ? -errno : moved;

    close(fd);
    return result;
}

/* Unlike flock's, this lock is not inherited by a child that may outlive the process. */
static bool locked_by_another(int fd)
{
    return fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 &&
           (errno == EAGAIN || errno == EACCES);
}

/* Returns a descriptor or a negative errno. */
static int claim_report(const char *path, const char *family)
{
    int fd = open_private(path, O_RDWR | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK);
    struct stat status;
    int error = 0;

    if (fd < 0)
        return fd;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        error = -ESPIPE;
    else if (locked_by_another(fd) || written_by_family(fd, family))
        error = TAKEN;
    else if (ftruncate(fd, 0) != 0)
        error = -errno;
    if (error) {
        close(fd);
        return error;
    }
    fchmod(fd, PRIVATE);
    return fd;
}

static int create_values(const char *report_path)
{
    char path[PATH_MAX + sizeof VALUES_SUFFIX];

    snprintf(path, sizeof path, "%s" VALUES_SUFFIX, report_path);
    unlink(path);
    return open_private(path, O_WRONLY | O_EXCL);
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
    int fd = -ENAMETOOLONG;

    name_family(files->family, sizeof files->family);
    snprintf(files->path, sizeof files->path, "%.200s", pattern);
    if (expand(pattern, wanted, sizeof wanted)) {
        snprintf(files->path, sizeof files->path, "%s", wanted);
        fd = claim_report(files->path, files->family);
    }
    files->renamed = fd == TAKEN;
    for (int attempt = 1; fd == TAKEN && attempt < MAX_NAMES; attempt++) {
        number_path(wanted, attempt, files->path, sizeof files->path);
        fd = claim_report(files->path, files->family);
    }
    files->report_fd = fd;
    files->values_fd = fd < 0 ? fd : create_values(files->path);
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
