/* report/output_file.h: buffered appends to a file inside somebody else's process. Not locked. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct output_file {
    int fd;
    dev_t device;
    ino_t inode;
    uint64_t flushed;
    char *buffer;
    size_t buffered;
    size_t capacity;
};

/* Each returns 0 or a negative errno. The file takes over `fd`, even on failure. */
int output_file_adopt(struct output_file *file, int fd);
int output_file_append(struct output_file *file, const void *bytes, size_t size);

/* Writes what is buffered and then `trailer`, which the next flush overwrites. */
int output_file_flush(struct output_file *file, const char *trailer);

/* Overwrites flushed bytes. This call alone may run beside the others. */
int output_file_patch(const struct output_file *file, uint64_t offset, const void *bytes,
                      size_t size);

void output_file_close(struct output_file *file);

static inline uint64_t output_file_size(const struct output_file *file)
{
    return file->flushed + file->buffered;
}
