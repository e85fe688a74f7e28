#include "report/read/releases.h"

#include <stdlib.h>

#include "report/read/alloc.h"

const char *const release_kind_names[RELEASE_KIND_COUNT] = RELEASE_KIND_NAMES;

void releases_add(struct releases *releases, struct release release)
{
    release.undone_at = NEVER_UNDONE;
    if (release.kind == RELEASE_MAPPING)
        *APPEND(releases->unmapped, releases->unmapped_count) = releases->count;
    *APPEND(releases->items, releases->count) = release;
    if (release.need)
        *index_map_at(&releases->by_need, release.need) = releases->count;
}

/* A range that comes back in pieces counts as whole from the first. */
void releases_note_mapping(struct releases *releases, struct span bytes, uint32_t launches)
{
    for (uint32_t i = releases->unmapped_count; i-- > 0;) {
        struct release *release = &releases->items[releases->unmapped[i]];

        if (!spans_overlap(release->bytes.begin, release->bytes.end, bytes.begin, bytes.end))
            continue;
        release->undone_at = launches;
        releases->unmapped[i] = releases->unmapped[--releases->unmapped_count];
    }
}

const struct release *release_of_need(const struct releases *releases, uint32_t need)
{
    uint32_t found = index_map_get(&releases->by_need, need);

    return found ? &releases->items[found - 1] : NULL;
}

void releases_free(struct releases *releases)
{
    free(releases->items);
    free(releases->attempts);
    free(releases->unmapped);
    index_map_free(&releases->by_need);
}
