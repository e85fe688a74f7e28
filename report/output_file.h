/* report/output_file.h: buffered appends to a file inside somebody else's process. Not locked. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct output_file {
    _Atomic int fd;
    char *path; /* to open it again if the program closes it; or NULL */
    void *pin;  /* a mapping, so that no other file gets its inode meanwhile; or NULL */
    dev_t device;
    ino_t inode;
    uint64_t flushed;
    bool has_draft;
    char *buffer;
    size_t buffered;
    size_t capacity;
};

/* Opens a file for its owner alone, never through a symbolic link. The descriptor is far above
 * those that the program will be given next. Returns it, or a negative errno. */
int output_file_open(const char *path, int flags);

/* The same for a new file. Where the file system can, it has `size` bytes from the moment that it
 * has its name, so that a kill never leaves it empty. The caller writes them again either way. */
int output_file_create(const char *path, const void *bytes, size_t size);

/* False if another process holds the file. No child inherits the lock. */
bool output_file_lock(int fd);

/* Each returns 0 or a negative errno. The file takes over `fd`, even on failure. */
int output_file_adopt(struct output_file *file, int fd);
int output_file_append(struct output_file *file, const void *bytes, size_t size);

/* Writes what is buffered and then `trailer`, which the next flush overwrites. */
int output_file_flush(struct output_file *file, const char *trailer);

/* The same, but the next flush overwrites all of it. */
int output_file_flush_draft(struct output_file *file, const char *trailer);

/* Overwrites flushed bytes. This call alone may run beside the others. */
int output_file_patch(struct output_file *file, uint64_t offset, const void *bytes, size_t size);

void output_file_close(struct output_file *file);

static inline uint64_t output_file_size(const struct output_file *file)
{
    return file->flushed + file->buffered;
}
