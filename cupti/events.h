/* cupti/events.h: CUPTI, turned into plain events. The library is opened at run time, and nothing
 * here calls the driver. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

enum traced_kind {
    TRACED_NOTHING,
    TRACED_LAUNCH, /* of one kernel, with its arguments at hand */
    TRACED_GRAPH_LAUNCH,
    TRACED_WRITE,         /* other work, which cannot reach the host */
    TRACED_COPY,          /* one that may go to the host */
    TRACED_FREE,          /* of memory at `address` */
    TRACED_STREAM_CHANGE, /* `stream` ends, or may begin to capture */
    TRACED_STATE_CHANGE,  /* a context, module, executable graph or right of access changes or ends
                           */
};

/* A driver call. It and what it points at are valid during the event only. */
struct traced_call {
    enum traced_kind kind;
    const char *name; /* of the export; this one lasts */
    uint32_t correlation;
    CUcontext context;
    CUstream stream; /* of a launch or a stream's change; never NULL there */
    CUDA_KERNEL_NODE_PARAMS launch;
    uint64_t address;
    uint64_t size; /* 0 for the whole allocation */

    /* These two are set once it has returned. */
    bool succeeded;
    bool captured; /* it made a graph node */
};

struct kernel_time {
    const char *symbol;
    uint32_t correlation; /* of its launch, or its graph's */
    uint64_t node;        /* as cupti_node_id gave it; 0 outside a graph */
    uint64_t start;       /* in nanoseconds since the timing began */
    uint64_t end;
};

/* Each runs inside a CUPTI callback, where a CUDA call may hang. The first three run on the thread
 * that called the driver. */
struct cupti_listener {
    void (*call_begins)(const struct traced_call *call);
    void (*call_ends)(const struct traced_call *call);
    void (*module_loaded)(uint32_t id, uint64_t bytes);
    void (*kernel_ran)(const struct kernel_time *time);
    void (*times_lost)(uint64_t count);
};

enum cupti_outcome { CUPTI_IS_ATTACHED, CUPTI_IS_ABSENT, CUPTI_IS_TAKEN, CUPTI_HAS_REFUSED };

struct cupti_status {
    enum cupti_outcome outcome;
    uint32_t version;  /* of its API; 0 if it is absent */
    const char *error; /* CUPTI's name for the refusal */
};

/* Opens the library that suits the driver. Takes the loader's lock. */
bool cupti_open(int driver_version);

/* Takes the subscriber slot, at most once. These three must not run at the same time. */
struct cupti_status cupti_attach(const struct cupti_listener *listener, bool timing);

/* Delivers the times of kernels that have ended. After the `last` call, the rest count as lost. */
void cupti_flush(bool last);

/* Leaves the slot and the activity records to the next client, for good. */
void cupti_detach(void);

/* NULL, or CUPTI's name for the error with which it has shut itself down. No event follows that. */
const char *cupti_fatal_error(void);

/* 0 unless CUPTI is attached. From now on, the times of this node and of its clones name it. */
uint64_t cupti_node_id(CUgraphNode node);
