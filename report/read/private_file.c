#include "report/read/private_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PRIVATE = S_IRUSR | S_IWUSR };

/* These are the only links that nobody can have planted. */
static bool names_descriptor(const char *path)
{
    static const char *const names[] = {"/dev/stdout", "/dev/stderr", "/dev/fd/*", "/proc/*/fd/*"};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (fnmatch(names[i], path, FNM_PATHNAME) == 0)
            return true;
    return false;
}

bool is_stream(const char *path)
{
    struct stat status;
    struct stat output;

    return (names_descriptor(path) ? stat : lstat)(path, &status) == 0 &&
           !S_ISLNK(status.st_mode) &&
           (!S_ISREG(status.st_mode) ||
            (fstat(STDOUT_FILENO, &output) == 0 && status.st_dev == output.st_dev &&
             status.st_ino == output.st_ino));
}

FILE *private_file_open(const char *path, const char **reason)
{
    bool stream = is_stream(path);
    int fd =
        open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | (stream ? 0 : O_CREAT | O_NOFOLLOW), PRIVATE);
    struct stat status;

    /* Another user's file, such as a CI runner's summary, is there to be read by that user. */
    if (fd >= 0 && !stream && fstat(fd, &status) == 0 && status.st_uid == geteuid())
        fchmod(fd, PRIVATE);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

    *reason = file ? NULL : errno == ELOOP ? IS_A_LINK : strerror(errno);
    if (!file && fd >= 0)
        close(fd);
    return file;
}
