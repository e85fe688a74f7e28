/* Takes the runtime API through streams, memory, symbols and graphs, and checks every result.
 * With the argument "unimplemented" it makes a call that the stand-in lacks. */
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define CHECK(call) EXPECT((call) == cudaSuccess)

constexpr int COUNT = 64;
constexpr size_t BYTES = COUNT * sizeof(int);

__device__ int table[COUNT];
__constant__ int factor;

__global__ void add(int *values, int amount)
{
    values[threadIdx.x] += amount;
}

__global__ void scale_table()
{
    table[threadIdx.x] *= factor;
}

static void expect(bool holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s (%s)\n", line, condition,
                cudaGetErrorName(cudaGetLastError()));
        exit(1);
    }
}

static bool all_equal(const int *on_device, int expected, cudaStream_t stream)
{
    int values[COUNT];

    CHECK(cudaMemcpyAsync(values, on_device, BYTES, cudaMemcpyDefault, stream));
    CHECK(cudaStreamSynchronize(stream));
    for (int value : values)
        if (value != expected)
            return false;
    return true;
}

static void check_device()
{
    cudaDeviceProp device;
    cudaFuncAttributes kernel;

    CHECK(cudaGetDeviceProperties(&device, 0));
    EXPECT(device.warpSize == 32 && device.major >= 7 && device.sharedMemPerBlock == 48 * 1024);
    CHECK(cudaFuncGetAttributes(&kernel, add));
    EXPECT(kernel.maxThreadsPerBlock >= COUNT);

    EXPECT(cudaSetDevice(1000) == cudaErrorInvalidDevice);
    EXPECT(cudaGetLastError() == cudaErrorInvalidDevice);
    CHECK(cudaGetLastError());
}

static void check_default_stream(int *values)
{
    CHECK(cudaMemset(values, 0, BYTES));
    add<<<1, COUNT>>>(values, 3);
    EXPECT(all_equal(values, 3, nullptr));
}

static void check_streams_and_events(cudaStream_t stream)
{
    cudaStream_t other;
    cudaEvent_t written;
    int *pinned, *pooled;
    cudaPointerAttributes attributes;

    CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    CHECK(cudaEventCreate(&written));
    CHECK(cudaMallocHost(&pinned, BYTES));
    CHECK(cudaPointerGetAttributes(&attributes, pinned));
    EXPECT(attributes.type == cudaMemoryTypeHost);
    memset(pinned, 0, BYTES);

    CHECK(cudaMallocAsync(&pooled, BYTES, other));
    CHECK(cudaMemcpyAsync(pooled, pinned, BYTES, cudaMemcpyHostToDevice, other));
    add<<<1, COUNT, 0, other>>>(pooled, 5);
    CHECK(cudaEventRecord(written, other));
    CHECK(cudaStreamWaitEvent(stream, written));
    EXPECT(all_equal(pooled, 5, stream));

    CHECK(cudaFreeAsync(pooled, stream));
    CHECK(cudaFreeHost(pinned));
    CHECK(cudaEventDestroy(written));
    CHECK(cudaStreamDestroy(other));
}

static void check_pitched_copy(int *values)
{
    int columns[COUNT][2];

    for (auto &row : columns)
        row[0] = 1, row[1] = 2;
    CHECK(cudaMemcpy2D(values, sizeof(int), &columns[0][1], sizeof columns[0], sizeof(int), COUNT,
                       cudaMemcpyHostToDevice));
    EXPECT(all_equal(values, 2, nullptr));
}

static void check_symbols()
{
    int seven = 7, last = 0;
    int *address;

    CHECK(cudaGetSymbolAddress((void **)&address, table));
    add<<<1, COUNT>>>(address, 6);
    CHECK(cudaMemcpyToSymbol(factor, &seven, sizeof seven));
    scale_table<<<1, COUNT>>>();
    CHECK(cudaMemcpyFromSymbol(&last, table, sizeof last, BYTES - sizeof last));
    EXPECT(last == 42);
    EXPECT(cudaMemcpyFromSymbol(&last, table, sizeof last, BYTES) == cudaErrorInvalidValue);
    cudaGetLastError();
}

static cudaGraph_t capture_clear_and_add(int *values, int amount, cudaStream_t stream)
{
    cudaGraph_t graph;

    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMemsetAsync(values, 0, BYTES, stream));
    add<<<1, COUNT, 0, stream>>>(values, amount);
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static void check_capture_and_update(int *values, cudaStream_t stream)
{
    cudaGraph_t first = capture_clear_and_add(values, 10, stream);
    cudaGraph_t second = capture_clear_and_add(values, 20, stream);
    cudaGraphExec_t exec;
    cudaGraphExecUpdateResultInfo update;
    cudaGraphNode_t clear, kernel;
    cudaKernelNodeParams params;
    size_t edges = 1;

    CHECK(cudaGraphGetEdges(first, &clear, &kernel, nullptr, &edges));
    CHECK(cudaGraphKernelNodeGetParams(kernel, &params));
    EXPECT(params.func == (void *)add && *(int *)params.kernelParams[1] == 10);

    CHECK(cudaGraphInstantiate(&exec, first));
    CHECK(cudaGraphLaunch(exec, stream));
    EXPECT(all_equal(values, 10, stream));
    CHECK(cudaGraphExecUpdate(exec, second, &update));
    CHECK(cudaGraphLaunch(exec, stream));
    EXPECT(all_equal(values, 20, stream));

    CHECK(cudaGraphExecDestroy(exec));
    CHECK(cudaGraphDestroy(first));
    CHECK(cudaGraphDestroy(second));
}

static void check_graph_built_by_hand(int *values, cudaStream_t stream)
{
    int amount = 1, host_calls = 0;
    int *copy;
    void *arguments[] = {&values, &amount};
    const cudaMemsetParams fill = {values, 0, 100, sizeof(int), COUNT, 1};
    const cudaKernelNodeParams launch = {(void *)add, 1, COUNT, 0, arguments, nullptr};
    const cudaHostNodeParams count_call = {[](void *calls) { ++*(int *)calls; }, &host_calls};
    cudaGraph_t graph;
    cudaGraphNode_t fill_node, add_node, copy_node, host_node;
    cudaGraphExec_t exec;

    CHECK(cudaMalloc(&copy, BYTES));
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddMemsetNode(&fill_node, graph, nullptr, 0, &fill));
    CHECK(cudaGraphAddKernelNode(&add_node, graph, &fill_node, 1, &launch));
    CHECK(cudaGraphAddMemcpyNode1D(&copy_node, graph, &add_node, 1, copy, values, BYTES,
                                   cudaMemcpyDeviceToDevice));
    CHECK(cudaGraphAddHostNode(&host_node, graph, &copy_node, 1, &count_call));
    CHECK(cudaGraphInstantiate(&exec, graph));
    CHECK(cudaGraphLaunch(exec, stream));
    EXPECT(all_equal(copy, 101, stream));

    amount = 2;
    CHECK(cudaGraphExecKernelNodeSetParams(exec, add_node, &launch));
    CHECK(cudaGraphLaunch(exec, stream));
    EXPECT(all_equal(copy, 102, stream));

    CHECK(cudaGraphNodeSetEnabled(exec, add_node, 0));
    CHECK(cudaGraphLaunch(exec, stream));
    EXPECT(all_equal(copy, 100, stream));
    EXPECT(host_calls == 3);

    CHECK(cudaGraphExecDestroy(exec));
    CHECK(cudaGraphDestroy(graph));
    CHECK(cudaFree(copy));
}

static void check_reset()
{
    int *values;

    CHECK(cudaDeviceReset());
    CHECK(cudaMalloc(&values, BYTES));
    check_default_stream(values);
    CHECK(cudaFree(values));
}

int main(int argc, char **argv)
{
    cudaStream_t stream;
    int *values;

    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaMalloc(&values, BYTES));
    if (argc > 1 && strcmp(argv[1], "unimplemented") == 0) {
        cudaIpcMemHandle_t handle;
        cudaIpcGetMemHandle(&handle, values);
    }

    check_device();
    check_default_stream(values);
    check_streams_and_events(stream);
    check_pitched_copy(values);
    check_symbols();
    check_capture_and_update(values, stream);
    check_graph_built_by_hand(values, stream);
    check_reset();
    puts("ok");
    return 0;
}
