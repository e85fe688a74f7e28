#include "report/read/values.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "report/read/alloc.h"
#include "report/snapshot.h"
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

enum values_status values_open(const char *path, uint64_t run_id, struct values **out)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct values_header header;
    struct stat status;

    if (fd < 0)
        return VALUES_UNREADABLE;
    struct values *values = must_alloc(1, sizeof *values);
    enum values_status result = VALUES_OPEN;

    values->fd = fd;
    values->size = fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
    values->decompressor = ZSTD_createDCtx();
    if (!read_at(values, 0, &header, sizeof header) ||
        memcmp(header.magic, VALUES_MAGIC, sizeof header.magic) != 0)
        result = VALUES_FOREIGN;
    else if (header.run_id != run_id || header.schema > REPORT_SCHEMA)
        result = VALUES_OF_ANOTHER_RUN;
    if (result == VALUES_OPEN)
        *out = values;
    else
        values_close(values);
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
