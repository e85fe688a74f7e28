/* report/read/releases.h: the ends of things that graphs' nodes need, and launches that may have
 * come to nothing. */
#pragma once

#include "report/read/labels.h"
#include "report/release.h"
#include "report/snapshot.h"

#define NEVER_UNDONE UINT32_MAX

/* A place among a run's launches. */
struct instant {
    uint32_t launches; /* how many came before it */
    uint32_t replays;
    uint64_t step;
};

struct release {
    enum release_kind kind;
    struct span bytes; /* of device memory; else empty, and it has a `need` */
    uint32_t owner;    /* the report's id: a block's own, else the newest that there was */
    uint32_t need;
    struct label label;
    struct instant at;
    uint32_t undone_at; /* launches before the range was mapped again */
    bool in_capture;
};

struct attempt {
    uint32_t graph;    /* as a site's */
    uint32_t releases; /* how many came before it */
    struct label label;
    struct instant at;
};

struct releases {
    struct release *items; /* in order */
    uint32_t count;
    struct attempt *attempts;
    uint32_t attempt_count;
    struct index_map by_need; /* an index into `items`, plus 1 */
    uint32_t *unmapped;       /* those that are not undone yet */
    uint32_t unmapped_count;
};

extern const char *const release_kind_names[RELEASE_KIND_COUNT];

void releases_add(struct releases *releases, struct release release);
void releases_note_mapping(struct releases *releases, struct span bytes, uint32_t launches);

/* NULL if it did not end, as for 0. */
const struct release *release_of_need(const struct releases *releases, uint32_t need);

void releases_free(struct releases *releases);
