/* tests/standin/driver/capture.h: stream capture, and what it forbids. */
#pragma once

#include "frontier.h"
#include "graph.h"

struct capture {
    uint64_t id;
    CUstreamCaptureMode mode;
    uint64_t thread_id;
    bool invalidated;
    CUgraph graph;
    bool owns_graph;
    CUstream origin;
    ARRAY(CUstream) streams; /* the origin and its forks */
};

/* NULL once the capture has ended. */
struct capture *capture_find(uint64_t id);

/* Returns `error`, or says that the capture was already invalidated. */
CUresult capture_invalidate(struct capture *capture, CUresult error);
/* Returns whether any stream of the context was capturing. */
bool capture_invalidate_all_in(CUcontext context);

/* Each refuses what the open captures forbid, and invalidates those that forbid it. */
CUresult capture_permit_unsafe_call(void);
CUresult capture_permit_work(CUstream stream);

/* Takes over the caller's reference. A kernel that `may_overlap` gets programmatic edges. */
CUresult capture_add_node(CUstream stream, struct operation *operation, bool may_overlap);
/* Makes the stream wait for a captured event, which pulls it into that capture. */
CUresult capture_join(CUstream stream, uint64_t capture_id, const struct frontier *frontier);
/* For a stream that is being destroyed, capturing or not. */
void capture_drop_stream(CUstream stream);
