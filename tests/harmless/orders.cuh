/* Correct programs whose runs do things in another order, or do more around the same work. */
#include "parts.cuh"

void warm_up_passes()
{
    Layer layer(BUCKET);
    float *partial = rows_of_zeros(BUCKET);
    for (int rows : replay ? std::vector{1, BUCKET, ROWS, ROWS} : std::vector<int>{}) {
        upload(layer.in, std::vector<float>(rows * WIDTH, 0.5F * rows));
        over_rows(rows, project, partial, layer.in, layer.weights);
        layer.forward(rows);
        download(layer.out, WIDTH);
    }
    layer.serve(graphed([&] { layer.forward(ROWS); }));
}

__global__ void append_positive(int *length, int *items, const float *scores)
{
    if (scores[thread_index()] > 0)
        items[atomicAdd(length, 1)] = thread_index();
}

__global__ void sum_listed(float *sums, const int *length, const int *items, const float *scores,
                           const float *gain)
{
    if (thread_index() < *length) {
        int item = items[thread_index()];
        atomicAdd(&sums[item % WIDTH], scores[item] * *gain);
    }
}

void atomics_order()
{
    constexpr int MANY = 24;
    Layer layer(MANY);
    int *length = device_zeros<int>(1), *items = device_zeros<int>(MANY * WIDTH);
    float *sums = rows_of_zeros(1);
    Work step = graphed([&] {
        CHECK(cudaMemsetAsync(length, 0, sizeof *length, stream));
        CHECK(cudaMemsetAsync(sums, 0, WIDTH * sizeof *sums, stream));
        over_rows(MANY, append_positive, length, items, layer.in);
        over_rows(MANY, sum_listed, sums, length, items, layer.in, layer.gain.value);
    });
    for_each_step(layer.gain, [&](int) {
        upload(layer.in, random_rows(MANY));
        step();
        show(sums, WIDTH);
    });
}

void side_streams()
{
    Layer layer(ROWS);
    float *other_weights = random_weights(), *left = rows_of_zeros(ROWS);
    float *right = rows_of_zeros(ROWS), *activated = rows_of_zeros(ROWS);
    cudaStream_t side;
    cudaEvent_t fork, join;
    CHECK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    CHECK(cudaEventCreateWithFlags(&fork, cudaEventDisableTiming));
    CHECK(cudaEventCreateWithFlags(&join, cudaEventDisableTiming));
    Work left_branch = [&] { over_rows(ROWS, project, left, layer.in, layer.weights); };
    layer.serve(graphed([&] {
        if (!replay)
            left_branch();
        CHECK(cudaEventRecord(fork, stream));
        CHECK(cudaStreamWaitEvent(side, fork));
        project<<<ROWS, WIDTH, 0, side>>>(right, layer.in, other_weights);
        activate<<<ROWS, WIDTH, 0, side>>>(activated, right);
        CHECK(cudaEventRecord(join, side));
        if (replay)
            left_branch();
        CHECK(cudaStreamWaitEvent(stream, join));
        over_rows(ROWS, add, layer.projected, left, activated);
        layer.finish(ROWS);
    }));
}

__global__ void clear_rows(float *rows, int count)
{
    if (int(blockIdx.x) < count)
        rows[thread_index()] = 0;
}

/* After the layer come a kernel with no work, an empty node, an event and a disabled kernel. */
Work graph_with_idle_nodes(Layer &layer)
{
    cudaGraph_t graph;
    cudaGraphNode_t work, empty, event_node, disabled;
    cudaEvent_t event;
    int rows = ROWS;
    void *arguments[] = {&layer.out, &rows};
    cudaKernelNodeParams clear = {(void *)clear_rows, ROWS, WIDTH, 0, arguments, nullptr};
    cudaGraph_t inner = capture([&] {
        layer.forward(ROWS);
        over_rows(ROWS, clear_rows, layer.out, 0);
    });
    CHECK(cudaEventCreate(&event));
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddChildGraphNode(&work, graph, nullptr, 0, inner));
    CHECK(cudaGraphAddEmptyNode(&empty, graph, &work, 1));
    CHECK(cudaGraphAddEventRecordNode(&event_node, graph, &empty, 1, event));
    CHECK(cudaGraphAddKernelNode(&disabled, graph, &event_node, 1, &clear));
    cudaGraphExec_t exec = instantiate(graph);
    CHECK(cudaGraphNodeSetEnabled(exec, disabled, 0));
    return [exec] { CHECK(cudaGraphLaunch(exec, stream)); };
}

void no_op_nodes()
{
    Layer layer(ROWS);
    layer.serve(replay ? graph_with_idle_nodes(layer) : [&] { layer.forward(ROWS); });
}

__global__ void remember(float *memory, const float *rows, int count)
{
    float sum = memory[threadIdx.x] / 2;
    for (int row = 0; row < count; row++)
        sum += rows[row * WIDTH + threadIdx.x];
    memory[threadIdx.x] = sum;
}

void eager_steps_between()
{
    Layer layer(BUCKET);
    float *memory = rows_of_zeros(1);
    auto forward = [&](int rows) {
        layer.forward(rows);
        over_rows(1, remember, memory, layer.out, rows);
    };
    Work decode = graphed([&] { forward(ROWS); });
    for_each_step(layer.gain, [&](int number) {
        if (number % 2 == 0) {
            upload(layer.in, random_rows(BUCKET));
            forward(BUCKET);
        }
        upload(layer.in, random_rows(ROWS));
        decode();
        show(memory, WIDTH);
    });
}
