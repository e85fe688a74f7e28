#include "report/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PRIVATE = 0600, HIGH_DESCRIPTOR = 900, PAGE = 4096 };

int output_file_open(const char *path, int flags)
{
    int fd = open(path, flags | O_RDWR | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK | O_CLOEXEC, PRIVATE);
    int moved = -1;

    if (fd < 0)
        return -errno;
    /* Never that of a closed standard stream, or the program's output would land in our file. */
    for (int least = HIGH_DESCRIPTOR; moved < 0 && least > STDERR_FILENO; least /= 2)
        moved = fcntl(fd, F_DUPFD_CLOEXEC, least);
    int result = moved < 0 ? -errno : moved;

    close(fd);
    return result;
}

static int write_at(int fd, uint64_t offset, const void *bytes, size_t size)
{
    struct rlimit limit;

    /* A write past this limit would raise a signal that kills the program. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur)
        return -EFBIG;
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));

        if (written < 0 && errno != EINTR)
            return -errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

static bool is_ours(const struct output_file *file, int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 && status.st_dev == file->device && status.st_ino == file->inode;
}

static int open_nameless_beside(const char *path)
{
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');

    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    return output_file_open(folder, O_TMPFILE);
}

int output_file_create(const char *path, const void *bytes, size_t size)
{
    int nameless = open_nameless_beside(path);
    struct stat status;
    char link[32];

    snprintf(link, sizeof link, "/proc/self/fd/%d", nameless);
    bool named = nameless >= 0 && write_at(nameless, 0, bytes, size) == 0 &&
                 fstat(nameless, &status) == 0 &&
                 linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
    /* By its name, which the first descriptor does not learn. */
    int fd = output_file_open(path, named ? 0 : O_CREAT | O_EXCL);

    if (named && fd >= 0 &&
        !is_ours(&(struct output_file){.device = status.st_dev, .inode = status.st_ino}, fd)) {
        close(fd);
        fd = -EEXIST;
    }
    if (nameless >= 0)
        close(nameless);
    return named && fd == -ENOENT ? -EEXIST : fd;
}

bool output_file_lock(int fd)
{
    return fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 ||
           (errno != EAGAIN && errno != EACCES);
}

static void prepare_to_reopen(struct output_file *file)
{
    char link[32];
    void *pin = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE, file->fd, 0);

    snprintf(link, sizeof link, "/proc/self/fd/%d", file->fd);
    file->pin = pin == MAP_FAILED ? NULL : pin;
    file->path = file->pin ? realpath(link, NULL) : NULL;
}

int output_file_adopt(struct output_file *file, int fd)
{
    struct stat status;

    *file = (struct output_file){.fd = fd};
    if (fstat(fd, &status) != 0)
        return -errno;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    prepare_to_reopen(file);
    return 0;
}

/* A program may close every descriptor, and put a file of its own at the number. Returns one that
 * is ours, or a negative errno. */
static int descriptor_of(struct output_file *file)
{
    int old = file->fd;

    if (is_ours(file, old))
        return old;
    int fd = file->path ? output_file_open(file->path, 0) : -EBADF;

    if (fd < 0)
        return fd;
    bool ours = is_ours(file, fd);

    if (!ours || !atomic_compare_exchange_strong(&file->fd, &old, fd))
        close(fd);
    return ours && output_file_lock(file->fd) ? file->fd : -ESTALE;
}

int output_file_append(struct output_file *file, const void *bytes, size_t size)
{
    if (size == 0)
        return 0;
    if (size > file->capacity - file->buffered) {
        size_t capacity = 2 * (file->buffered + size);
        char *buffer = realloc(file->buffer, capacity);

        if (!buffer)
            return -ENOMEM;
        file->buffer = buffer;
        file->capacity = capacity;
    }
    memcpy(file->buffer + file->buffered, bytes, size);
    file->buffered += size;
    return 0;
}

int output_file_patch(struct output_file *file, uint64_t offset, const void *bytes, size_t size)
{
    int fd = descriptor_of(file);

    return fd < 0 ? fd : write_at(fd, offset, bytes, size);
}

static int cut_after_content(struct output_file *file)
{
    int fd = descriptor_of(file);

    file->has_draft = false;
    return fd < 0 ? fd : ftruncate(fd, (off_t)file->flushed) == 0 ? 0 : -errno;
}

static int write_buffer(struct output_file *file, const char *trailer)
{
    /* A kill can end a write between two pages. That may leave the file cut short, but never with
     * old bytes after new ones. */
    bool could_mix = file->has_draft || file->flushed % PAGE + strlen(trailer) > PAGE;
    /* One write, so that the file is rarely seen without its trailer. */
    int error = output_file_append(file, trailer, strlen(trailer));

    if (!error && could_mix)
        error = cut_after_content(file);
    if (!error)
        error = output_file_patch(file, file->flushed, file->buffer, file->buffered);
    file->buffered = 0;
    /* A full disk leaves part of a record. The old trailer's room is still ours. */
    if (error && cut_after_content(file) == 0)
        output_file_patch(file, file->flushed, trailer, strlen(trailer));
    return error;
}

int output_file_flush(struct output_file *file, const char *trailer)
{
    size_t content = file->buffered;
    int error = content ? write_buffer(file, trailer) : 0;

    if (!error)
        file->flushed += content;
    return error;
}

int output_file_flush_draft(struct output_file *file, const char *trailer)
{
    int error = write_buffer(file, trailer);

    file->has_draft = !error;
    return error;
}

void output_file_close(struct output_file *file)
{
    if (is_ours(file, file->fd))
        close(file->fd);
    if (file->pin)
        munmap(file->pin, PAGE);
    free(file->path);
    free(file->buffer);
    *file = (struct output_file){.fd = -1};
}
