/* shim/entry.h: one thing that the program did, on its way from a hook to the report. */
#pragma once

#include "shim/context.h"
#include "shim/plan.h"

enum entry_kind {
    ENTRY_NOTE,   /* a finished record */
    ENTRY_DIRECT, /* an operation outside any graph */
    ENTRY_GRAPH,  /* a graph's description, before its first replay */
    ENTRY_REPLAY,
    ENTRY_FENCE, /* follows a checker's update, and has no record of its own */
};

enum entry_state {
    ENTRY_OPEN,      /* its hook has not returned */
    ENTRY_SUBMITTED, /* it is written once its frame, if any, is done */
    ENTRY_CANCELLED, /* the driver refused the work; its frame will be done, and is ignored */
    ENTRY_SPOILED,   /* a probe was not launched; its frame will be done, and is ignored */
    ENTRY_STRANDED,  /* the same, but its frame will never be done */
};

struct graph_outline;

struct queue_entry {
    struct queue_entry *next;
    enum entry_kind kind;
    _Atomic enum entry_state state;
    char *note;
    struct work *work;
    struct graph_outline *graph;
    struct names names; /* a replay's */
    uint64_t step;
    CUstream stream;
    uint32_t context_number;
    uint32_t thread;
    uint32_t correlation;
    bool late;            /* it bypassed the hooks, so both its probes ran after it */
    uint64_t overwritten; /* a bit for each region that a later launch may have written by then */
    bool beside_capture;  /* it ran while another stream was capturing */
    bool bystander;       /* and its own thread had begun no capture */
    bool dropped;         /* probes were due, and could not be queued */

    /* Set together, where probes were queued. */
    struct context *context;
    struct plan *plan;
    struct frame frame;
    enum frame_layout layout;

    /* What the host itself saw of a copy; the entry owns the data. */
    struct observation on_host;
    uint64_t host_bytes;

    uint64_t charge; /* the other memory that it keeps from being freed */
};

/* Says where the calling thread issued it. `context` may be NULL. Needs the recorder's lock. */
void entry_set_origin(struct queue_entry *entry, const struct context *context, CUstream stream);

/* For a probe that is launched directly. The duties hold only if the entry has a frame. */
struct probe_header entry_probe_header(const struct queue_entry *entry, uint32_t duties);

/* A hook's last use of its entry. `result` is the driver's answer to the application.
 * Call without the recorder's lock. */
void entry_give_up(struct queue_entry *entry, CUresult result, bool probe_failed);

/* A draft's entry is written again later. */
enum writing { WRITE_FINAL, WRITE_DRAFT };

/* Writes the entry's records, with what its probes are known to have finished. */
void entry_write(const struct queue_entry *entry, struct report_writer *writer,
                 enum writing writing);
void entry_free(struct queue_entry *entry);

/* A record that keeps a report from being a match. */
cJSON *gap_record(const char *reason);
