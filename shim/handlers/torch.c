/* shim/handlers/torch.c: the PyTorch adapter, which turns its blocks and tensors into ours. */
#include "shim/graph/capture.h"
#include "shim/handlers/handlers.h"
#include "shim/needs.h"
#include "shim/recorder.h"
#include "shim/settings.h"

/* By c10::ScalarType. A complex number is a pair of floats. */
static const struct {
    enum dtype dtype;
    uint8_t parts;
} scalar_types[] = {
    [0] = {DTYPE_UINT8, 1},     [1] = {DTYPE_INT8, 1},         [2] = {DTYPE_INT16, 1},
    [3] = {DTYPE_INT32, 1},     [4] = {DTYPE_INT64, 1},        [5] = {DTYPE_FLOAT16, 1},
    [6] = {DTYPE_FLOAT32, 1},   [7] = {DTYPE_FLOAT64, 1},      [8] = {DTYPE_FLOAT16, 2},
    [9] = {DTYPE_FLOAT32, 2},   [10] = {DTYPE_FLOAT64, 2},     [11] = {DTYPE_BOOL, 1},
    [15] = {DTYPE_BFLOAT16, 1}, [23] = {DTYPE_FLOAT8_E5M2, 1}, [24] = {DTYPE_FLOAT8_E4M3, 1},
    [27] = {DTYPE_UINT16, 1},   [28] = {DTYPE_UINT32, 1},      [29] = {DTYPE_UINT64, 1},
};

static void add_block(struct range range)
{
    static bool announced;

    recorder_lock();
    /* By any thread: a captured backward pass runs on another. */
    if (capture_is_open())
        memory_mark_graph_pool(range.base);
    if (memory_add_block(range, capture_is_open_here()) && !announced) {
        cJSON *record = report_record("adapter");

        json_put(record, "name", json_text("pytorch"));
        recorder_note_locked(record);
        announced = true;
    }
    recorder_unlock();
}

static void remove_block(uint64_t address)
{
    struct range range = {0};

    recorder_lock();
    uint32_t needed = memory_needed_block(address, &range);
    memory_remove_block(address);
    recorder_unlock();
    needs_end_block(range, needed);
}

void on_torch_block(uint64_t address, int64_t size)
{
    if (!settings.adapter)
        return;
    if (size < 0)
        remove_block(address);
    else
        add_block((struct range){address, (uint64_t)size});
}

/* The number of elements from the first to the last. */
static uint64_t element_span(const struct torch_tensor *tensor)
{
    uint64_t span = 1;

    for (uint64_t axis = 0; axis < tensor->rank; axis++) {
        if (tensor->strides)
            span += (uint64_t)(tensor->sizes[axis] - 1) * (uint64_t)tensor->strides[axis];
        else
            span *= (uint64_t)tensor->sizes[axis];
    }
    return span;
}

/* Lists the axes from the outermost in memory; false if the tensor has gaps or overlaps. An axis
 * of length 1 has no stride to speak of, so it keeps its place. */
static bool shape_in_memory_order(const struct torch_tensor *tensor, uint32_t *shape)
{
    uint64_t stride = 1;

    for (uint64_t place = tensor->rank; place-- > 0;) {
        uint64_t axis = place;

        if (tensor->strides && tensor->sizes[place] != 1)
            for (axis = 0; axis < tensor->rank; axis++)
                if (tensor->sizes[axis] != 1 && (uint64_t)tensor->strides[axis] == stride)
                    break;
        if (axis == tensor->rank || tensor->sizes[axis] > UINT32_MAX)
            return false;
        shape[place] = (uint32_t)tensor->sizes[axis];
        stride *= shape[place];
    }
    return true;
}

void on_torch_tensor(const struct torch_tensor *tensor)
{
    size_t type = (size_t)tensor->scalar_type;
    uint32_t shape[MAX_RANK + 1];

    if (type >= sizeof scalar_types / sizeof *scalar_types || !scalar_types[type].parts)
        return;
    enum dtype dtype = scalar_types[type].dtype;
    unsigned parts = scalar_types[type].parts;
    bool shaped = tensor->rank < MAX_RANK && shape_in_memory_order(tensor, shape);
    unsigned rank = shaped ? (unsigned)tensor->rank : 0;

    if (shaped && (parts > 1 || rank == 0))
        shape[rank++] = parts;
    recorder_lock();
    memory_describe_block(tensor->address, element_span(tensor) * parts * dtype_size(dtype), dtype,
                          shape, rank);
    recorder_unlock();
}
