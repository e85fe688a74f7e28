/* tests/standin/driver/tool.h: the private interface between the driver and the stand-in's CUPTI,
 * which gets it from cuGetExportTable, as NVIDIA's does. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

#define TOOL_TABLE_ID ((CUuuid){"stand-in tools"})

struct tapped_call {
    const char *symbol;
    const void *params; /* the parameters, as the members of a struct */
    size_t params_size;
    CUcontext context;
    uint32_t correlation;
    CUresult result;
    uint64_t tool_data;
};

struct tapped_kernel {
    const char *name; /* lasts as long as the process */
    const CUDA_KERNEL_NODE_PARAMS *params;
    CUdevice device;
    uint32_t stream_id;
    uint32_t correlation;
    uint64_t node_id; /* 0 outside a graph; else its high half is the graph's id */
};

enum node_event { NODE_CREATED, NODE_CLONED, NODE_ENDING };

/* All but `call` run with the API lock held. */
struct tool {
    void (*call)(struct tapped_call *call, bool has_returned);
    void (*module_loaded)(CUcontext context, uint32_t id);
    void (*node)(enum node_event event, CUgraphNode node, CUgraphNode original);

    /* Gives what `kernel_runs` is then called with, before the kernel and after it; or NULL. */
    void *(*kernel_queued)(const struct tapped_kernel *kernel);
    void (*kernel_runs)(void *trace, bool has_ended);
};

struct tool_table {
    /* For good. False if another is attached. */
    bool (*attach)(const struct tool *tool);

    /* Brackets a client's callback. A driver call from inside one stops the process. */
    void (*enter_callback)(void);
    void (*leave_callback)(void);

    /* A dead node stops the process. */
    uint64_t (*node_id)(CUgraphNode node);
};
