#include "report/snapshot.h"

#include <stdlib.h>

uint64_t snapshot_bytes(const struct snapshot *snapshot)
{
    if (snapshot->form == SNAPSHOT_DIGESTS)
        return chunk_count(snapshot->chunking, snapshot->size) * sizeof(struct chunk_digest);
    return snapshot->form == SNAPSHOT_VALUES ? snapshot->size : 0;
}

struct chunk_digest *digest_values(const void *values, uint64_t size, struct chunking chunking)
{
    uint64_t chunks = chunk_count(chunking, size);
    uint32_t element = dtype_size(chunking.dtype);
    struct chunk_digest *digests = calloc(larger(chunks, 1), sizeof *digests);

    for (uint64_t chunk = 0; digests && chunk < chunks; chunk++) {
        uint64_t end = chunk_end(chunking, chunk, size);

        for (uint64_t at = chunk_begin(chunking, chunk); at + element <= end; at += element)
            digest_add(&digests[chunk], chunking.dtype, load_bits(values, at, element), at);
    }
    return digests;
}

uint64_t snapshot_hash(const struct snapshot *snapshot)
{
    uint64_t hash = 0;
    uint64_t at = 0;

    if (snapshot->form == SNAPSHOT_DIGESTS) {
        const struct chunk_digest *digests = snapshot->data;

        for (uint64_t left = chunk_count(snapshot->chunking, snapshot->size); left > 0; left--)
            hash += digests[left - 1].hash;
        return hash;
    }
    for (; at + 4 <= snapshot->size; at += 4)
        hash += element_hash(load_bits(snapshot->data, at, 4), at);
    for (; at < snapshot->size; at++)
        hash += element_hash(load_bits(snapshot->data, at, 1), at);
    return hash;
}

struct span snapshot_change(const struct snapshot *before, const struct snapshot *after)
{
    const unsigned char *old = before->data;
    const unsigned char *new = after->data;
    struct span change = {0, snapshot_bytes(after)};

    if (memcmp(old, new, change.end) == 0)
        return (struct span){0, 0};
    while (old[change.begin] == new[change.begin])
        change.begin++;
    while (old[change.end - 1] == new[change.end - 1])
        change.end--;
    if (after->form == SNAPSHOT_VALUES)
        return change;
    return (struct span){
        chunk_begin(after->chunking, change.begin / sizeof(struct chunk_digest)),
        chunk_end(after->chunking, (change.end - 1) / sizeof(struct chunk_digest), after->size),
    };
}
