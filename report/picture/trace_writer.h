/* report/picture/trace_writer.h: tracks and events in Perfetto's protobuf format. Texts must be
 * valid UTF-8. Times are nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "report/read/index_map.h"

/* Set `out`, and leave the rest zero. */
struct trace_writer {
    FILE *out;
    uint64_t track_count;
    struct index_map interned;
    uint32_t interned_count;
    bool begun;
};

struct trace_argument {
    const char *name;
    enum { ARGUMENT_TEXT, ARGUMENT_COUNT, ARGUMENT_NUMBER } type;
    const char *text; /* the argument is left out if this should be there and is NULL */
    uint64_t count;
    double number;
};

struct trace_event {
    uint64_t track;
    uint64_t begin;
    uint64_t end;
    bool is_instant;
    const char *name;
    const struct trace_argument *arguments;
    unsigned argument_count;
    const uint64_t *flows; /* arrows join the events that share one, in the order of time */
    unsigned flow_count;
};

enum track_kind { TRACK_EVENTS, TRACK_COUNTER };

/* Gives the track. Its parent is 0 for none. Tracks are shown in the order in which they were
 * added, and those with one name and parent as one. */
uint64_t trace_add_track(struct trace_writer *writer, uint64_t parent, const char *name,
                         enum track_kind kind);

/* Those of one track must come in order, and not overlap. */
void trace_add_event(struct trace_writer *writer, const struct trace_event *event);
void trace_add_count(struct trace_writer *writer, uint64_t track, uint64_t time, double value);

void trace_writer_free(struct trace_writer *writer);
