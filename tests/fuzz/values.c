#include "report/read/values.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "fuzz.h"
#include "report/snapshot.h"
#include "report/values_format.h"

/* That of the seeds. */
enum { RUN_ID = 1 };

static bool header_at(const uint8_t *data, size_t size, uint64_t at, struct blob_header *header)
{
    if (at > size || size - at < sizeof *header)
        return false;
    memcpy(header, data + at, sizeof *header);
    return true;
}

/* Or next to no mutation would get past the checksums. */
static void mend_checksums(uint8_t *data, size_t size)
{
    struct blob_header header;

    for (uint64_t at = sizeof(struct values_header); header_at(data, size, at, &header);
         at += sizeof header + header.stored_bytes)
        if (!header.compressed && header.stored_bytes <= size - at - sizeof header) {
            header.checksum = XXH3_64bits(data + at + sizeof header, header.stored_bytes);
            memcpy(data + at, &header, sizeof header);
        }
}

static void use_blob(struct values *values, uint64_t blob, uint64_t size)
{
    struct snapshot snapshot = values_load(values, blob, size);
    struct snapshot arguments = values_load_arguments(values, blob);

    if (snapshot.form != SNAPSHOT_NONE)
        REQUIRE(snapshot.size == size && values_reach(values, blob) &&
                values_form(values, blob) == snapshot.form);
    if (snapshot.form == SNAPSHOT_DIGESTS)
        for (uint64_t i = 0; i < chunk_count(snapshot.chunking, size); i++)
            REQUIRE(chunk_begin(snapshot.chunking, i) < chunk_end(snapshot.chunking, i, size) &&
                    chunk_end(snapshot.chunking, i, size) <= size);
    REQUIRE(values_equal(values, blob, blob));
    snapshot_free(&snapshot);
    snapshot_free(&arguments);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *mended = (uint8_t *)text_of(data, size);
    struct blob_header header;
    struct values *values = NULL;
    char *reason = NULL;

    mend_checksums(mended, size);
    enum values_status status =
        values_open(save_as("report.json.values", mended, size), RUN_ID, &values, &reason);

    REQUIRE((status == VALUES_OPEN) == (values != NULL) && (status != VALUES_REFUSED || reason));
    for (uint64_t at = sizeof(struct values_header); values && header_at(data, size, at, &header);
         at += sizeof header + header.stored_bytes)
        use_blob(values, at, header.region_size);
    values_close(values);
    free(reason);
    free(mended);
    return 0;
}
