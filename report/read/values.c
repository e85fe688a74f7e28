#include "report/read/values.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "report/read/alloc.h"
#include "report/read/scratch.h"
#include "report/snapshot.h"
#include "report/unpacker.h"
#include "report/values_format.h"

/* At best, zstd holds a block of 128 KiB in four bytes. */
enum { BEST_COMPRESSION = 1 << 15 };

struct values {
    int fd;
    uint64_t size;
    ZSTD_DCtx *decompressor;
    bool damaged;
};

static bool read_at(const struct values *values, uint64_t offset, void *buffer, uint64_t size)
{
    if (offset > values->size || size > values->size - offset)
        return false;
    for (uint64_t done = 0; done < size;) {
        ssize_t got = pread(values->fd, (char *)buffer + done, size - done, (off_t)(offset + done));

        if (got <= 0)
            return false;
        done += (uint64_t)got;
    }
    return true;
}

static enum values_status refuse(char **reason, char *text)
{
    *reason = text;
    return VALUES_REFUSED;
}

/* What is cut short is found out by the blobs that are missing, as in a plain file. */
static enum values_status check_state(const struct unpacker *file, char **reason)
{
    const struct unpacker_state *state = unpacker_state(file);

    if (!state->fault || state->fault == UNPACKER_CUT)
        return VALUES_OPEN;
    return refuse(reason, must_format("cannot be read: %s; %s", state->reason,
                                      state->fault == UNPACKER_TOO_LARGE ? "unpack it first"
                                                                         : "copy it again"));
}

static enum values_status read_header(struct unpacker *file, uint64_t run_id,
                                      struct values_header *header, char **reason)
{
    bool whole = unpacker_read(file, header, sizeof *header) == sizeof *header;

    if (check_state(file, reason) != VALUES_OPEN)
        return VALUES_REFUSED;
    if (!whole || memcmp(header->magic, VALUES_MAGIC, sizeof header->magic) != 0)
        return refuse(reason, must_format("is not a phaseshim values file; record the run again"));
    return header->run_id == run_id && header->schema <= REPORT_SCHEMA ? VALUES_OPEN
                                                                       : VALUES_OF_ANOTHER_RUN;
}

/* Blobs are read in any order, so a compressed file gives way to a plain copy. */
static enum values_status unpack(struct unpacker *file, const struct values_header *header, int *fd,
                                 char **reason)
{
    char block[1 << 15];

    close(*fd);
    *fd = scratch_file();
    bool written = *fd >= 0 && scratch_write(*fd, header, sizeof *header);

    for (size_t size; written && (size = unpacker_read(file, block, sizeof block));)
        written = scratch_write(*fd, block, size);
    if (written)
        return check_state(file, reason);
    return refuse(reason, must_format("cannot be unpacked into %s: %s; set TMPDIR, or unpack it",
                                      scratch_folder(), strerror(errno)));
}

enum values_status values_open(const char *path, uint64_t run_id, struct values **out,
                               char **reason)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct unpacker *file = fd < 0 ? NULL : unpacker_open(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    enum values_status result = VALUES_UNREADABLE;
    struct values_header header;
    struct stat status;

    if (file)
        result = read_header(file, run_id, &header, reason);
    else
        *reason = must_format("%s", strerror(errno));
    if (result == VALUES_OPEN && unpacker_is_packed(file))
        result = unpack(file, &header, &fd, reason);
    unpacker_close(file);
    if (result == VALUES_OPEN) {
        *out = must_alloc(1, sizeof **out);
        **out = (struct values){.fd = fd,
                                .size = fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0,
                                .decompressor = ZSTD_createDCtx()};
    } else if (fd >= 0) {
        close(fd);
    }
    return result;
}

void values_close(struct values *values)
{
    if (!values)
        return;
    close(values->fd);
    ZSTD_freeDCtx(values->decompressor);
    free(values);
}

static bool header_is_sound(const struct values *values, const struct blob_header *header,
                            uint64_t size)
{
    if (header->region_size != size || header->stored_bytes > values->size)
        return false;
    if (header->form == SNAPSHOT_VALUES)
        return size <= UINT32_MAX;
    return header->form == SNAPSHOT_DIGESTS && header->dtype < DTYPE_COUNT &&
           header->chunk_bytes > 0 && header->chunk_bytes <= header->row_bytes &&
           header->row_bytes <= INT32_MAX && header->row_bytes % dtype_size(header->dtype) == 0 &&
           header->chunk_bytes % dtype_size(header->dtype) == 0 &&
           size / header->chunk_bytes <= UINT32_MAX / sizeof(struct chunk_digest);
}

static void *read_data(struct values *values, uint64_t offset, const struct blob_header *header,
                       uint64_t length)
{
    void *stored = must_alloc(header->stored_bytes, 1);
    bool whole = read_at(values, offset, stored, header->stored_bytes);
    void *data = NULL;

    if (whole && !header->compressed && header->stored_bytes == length)
        return stored;
    if (whole && header->compressed && values->decompressor &&
        length / BEST_COMPRESSION <= header->stored_bytes &&
        ZSTD_getFrameContentSize(stored, header->stored_bytes) == length) {
        data = must_alloc(length, 1);
        if (ZSTD_decompressDCtx(values->decompressor, data, length, stored, header->stored_bytes) !=
            length) {
            free(data);
            data = NULL;
        }
    }
    free(stored);
    return data;
}

struct snapshot values_load(struct values *values, uint64_t blob, uint64_t size)
{
    struct snapshot snapshot = {0};
    struct blob_header header;

    if (!values || blob == NO_BLOB)
        return snapshot;
    if (read_at(values, blob, &header, sizeof header) && header_is_sound(values, &header, size)) {
        snapshot = (struct snapshot){
            header.form, size, {header.row_bytes, header.chunk_bytes, header.dtype}, NULL};
        snapshot.data = read_data(values, blob + sizeof header, &header, snapshot_bytes(&snapshot));
        if (snapshot.data &&
            XXH3_64bits(snapshot.data, snapshot_bytes(&snapshot)) == header.checksum)
            return snapshot;
    }
    values->damaged = true;
    snapshot_free(&snapshot);
    return snapshot;
}

struct snapshot values_load_arguments(struct values *values, uint64_t blob)
{
    struct blob_header header;

    if (!values || blob == NO_BLOB || !read_at(values, blob, &header, sizeof header) ||
        header.form != SNAPSHOT_VALUES)
        return (struct snapshot){0};
    return values_load(values, blob, header.region_size);
}

enum snapshot_form values_form(const struct values *values, uint64_t blob)
{
    struct blob_header header;

    if (!values || blob == NO_BLOB || !read_at(values, blob, &header, sizeof header) ||
        header.form > SNAPSHOT_DIGESTS)
        return SNAPSHOT_NONE;
    return header.form;
}

bool values_equal(const struct values *values, uint64_t a, uint64_t b)
{
    struct blob_header first;
    struct blob_header second;

    if (!values || a == NO_BLOB || b == NO_BLOB)
        return false;
    return a == b || (read_at(values, a, &first, sizeof first) &&
                      read_at(values, b, &second, sizeof second) &&
                      first.checksum == second.checksum && first.region_size == second.region_size);
}

bool values_damaged(const struct values *values)
{
    return values && values->damaged;
}

bool values_reach(const struct values *values, uint64_t blob)
{
    struct blob_header header;

    return blob == NO_BLOB || (read_at(values, blob, &header, sizeof header) &&
                               header.stored_bytes <= values->size - blob - sizeof header);
}

void snapshot_free(struct snapshot *snapshot)
{
    free((void *)snapshot->data);
    *snapshot = (struct snapshot){0};
}
