#include "report/output_file.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int output_file_adopt(struct output_file *file, int fd)
{
    struct stat status;

    *file = (struct output_file){.fd = fd};
    if (fstat(fd, &status) != 0)
        return -errno;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    return 0;
}

/* A program may close every descriptor and get the number back for a file of its own. */
static bool still_ours(const struct output_file *file)
{
    struct stat status;

    return fstat(file->fd, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode;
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

int output_file_patch(const struct output_file *file, uint64_t offset, const void *bytes,
                      size_t size)
{
    if (!still_ours(file))
        return -EBADF;
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(file->fd, (const char *)bytes + done, size - done, (off_t)(offset + done));

        if (written < 0 && errno != EINTR)
            return -errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

int output_file_flush(struct output_file *file, const char *trailer)
{
    size_t content = file->buffered;

    if (content == 0)
        return 0;
    /* One write, so that the file is rarely seen without its trailer. */
    int error = output_file_append(file, trailer, strlen(trailer));
    if (!error)
        error = output_file_patch(file, file->flushed, file->buffer, file->buffered);
    file->buffered = 0;
    if (!error) {
        file->flushed += content;
    } else if (still_ours(file) && ftruncate(file->fd, (off_t)file->flushed) == 0) {
        /* A full disk leaves part of a record. The old trailer's room is still ours. */
        output_file_patch(file, file->flushed, trailer, strlen(trailer));
    }
    return error;
}

void output_file_close(struct output_file *file)
{
    if (still_ours(file))
        close(file->fd);
    free(file->buffer);
    *file = (struct output_file){.fd = -1};
}
