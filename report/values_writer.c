#include "report/values_writer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "report/snapshot.h"
#include "report/values_format.h"

enum {
    REMEMBERED_BLOBS = 1 << 16,
    WORTH_COMPRESSING = 128,
    LEVEL_FOR_VALUES = 1,
    LEVEL_FOR_DIGESTS = -1, /* finds repeats alone, since hashes gain nothing from entropy coding */
};

struct values_writer {
    struct output_file file;
    ZSTD_CCtx *compressor;
    char *scratch;
    size_t scratch_size;
    /* A cache of fixed size keeps memory flat; a miss only stores a blob twice. */
    struct {
        uint64_t key;
        uint64_t blob;
    } stored[REMEMBERED_BLOBS];
};

struct values_header values_opening(uint64_t run_id)
{
    struct values_header header = {.schema = REPORT_SCHEMA, .run_id = run_id};

    memcpy(header.magic, VALUES_MAGIC, sizeof header.magic);
    return header;
}

int values_writer_open(int fd, uint64_t run_id, struct values_writer **out)
{
    struct values_header header = values_opening(run_id);
    struct values_writer *writer = calloc(1, sizeof *writer);

    if (!writer) {
        close(fd);
        return -ENOMEM;
    }
    writer->compressor = ZSTD_createCCtx();
    int error = output_file_adopt(&writer->file, fd);
    if (!error)
        error = writer->compressor ? output_file_append(&writer->file, &header, sizeof header)
                                   : -ENOMEM;
    if (error) {
        values_writer_close(writer);
        return error;
    }
    *out = writer;
    return 0;
}

/* The compressed length in `scratch`, or 0 where that would not be shorter. */
static size_t compress(struct values_writer *writer, const void *data, size_t size, int level)
{
    if (size < WORTH_COMPRESSING)
        return 0;
    if (size > writer->scratch_size) {
        free(writer->scratch);
        writer->scratch = malloc(size);
        writer->scratch_size = writer->scratch ? size : 0;
        if (!writer->scratch)
            return 0;
    }
    size_t packed =
        ZSTD_compressCCtx(writer->compressor, writer->scratch, size - 1, data, size, level);
    return ZSTD_isError(packed) ? 0 : packed;
}

int values_writer_store(struct values_writer *writer, const struct snapshot *snapshot,
                        bool may_grow, uint64_t *blob)
{
    uint64_t size = snapshot_bytes(snapshot);
    struct blob_header header = {
        .checksum = XXH3_64bits(snapshot->data, size),
        .region_size = snapshot->size,
        .form = snapshot->form,
    };

    if (snapshot->form == SNAPSHOT_DIGESTS) {
        header.row_bytes = snapshot->chunking.row_bytes;
        header.chunk_bytes = snapshot->chunking.chunk_bytes;
        header.dtype = (uint8_t)snapshot->chunking.dtype;
    }
    uint64_t key = XXH3_64bits(&header, sizeof header);
    size_t place = key % REMEMBERED_BLOBS;

    *blob = writer->stored[place].key == key ? writer->stored[place].blob : NO_BLOB;
    if (*blob != NO_BLOB || !may_grow)
        return 0;
    if (size > UINT32_MAX)
        return -EFBIG;

    uint64_t offset = output_file_size(&writer->file);
    size_t packed =
        compress(writer, snapshot->data, size,
                 snapshot->form == SNAPSHOT_DIGESTS ? LEVEL_FOR_DIGESTS : LEVEL_FOR_VALUES);

    header.compressed = packed != 0;
    header.stored_bytes = (uint32_t)(packed ? packed : size);
    int error = output_file_append(&writer->file, &header, sizeof header);
    if (!error)
        error = output_file_append(&writer->file, packed ? writer->scratch : snapshot->data,
                                   header.stored_bytes);
    if (error)
        return error;
    writer->stored[place].key = key;
    writer->stored[place].blob = *blob = offset;
    return 0;
}

struct output_file *values_writer_file(struct values_writer *writer)
{
    return &writer->file;
}

void values_writer_close(struct values_writer *writer)
{
    if (!writer)
        return;
    output_file_close(&writer->file);
    ZSTD_freeCCtx(writer->compressor);
    free(writer->scratch);
    free(writer);
}
