/* A decoder that uses CUDA graphs as llama.cpp does. Usage: recapture eager|replay [bug]
 *
 * The first three tokens run eagerly. From then on each token is captured
 * anew, and the executable graph is updated, or instantiated again if the driver refuses. Scratch
 * memory comes from a pool that maps pages on demand, and the rest from one buffer.
 *
 * With `bug`, a token is captured only if its number of kernels has changed, as when the check for
 * changed arguments overlooks one. The graph then stores to a stale row of the cache. */
#include "../corpus/common.cuh"

#include <cstring>

namespace
{

constexpr int VOCABULARY = 48, WIDTH = 32, LAYERS = 2, CONTEXT = 16, TOKENS = 13;
/* Attention is split in two from this length on, which changes the graph's topology. */
constexpr int SPLIT_FROM = 10;

/* A stack in one reservation. It grows even during a capture, and releases each handle at once. */
class ScratchPool
{
  public:
    ScratchPool()
    {
        properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
        CALL_DRIVER(cuMemGetAllocationGranularity, &page, &properties,
                    CU_MEM_ALLOC_GRANULARITY_MINIMUM);
        CALL_DRIVER(cuMemAddressReserve, &base, RESERVED, 0, 0, 0);
    }

    float *push(size_t count)
    {
        CUdeviceptr start = base + used;
        used += blocks_for(count * sizeof(float), ALIGNMENT) * ALIGNMENT;
        while (mapped < used)
            map_page();
        return reinterpret_cast<float *>(start);
    }

    void pop_to(const float *buffer)
    {
        used = reinterpret_cast<CUdeviceptr>(buffer) - base;
    }

    size_t page_floats() const
    {
        return page / sizeof(float);
    }

  private:
    void map_page()
    {
        CUmemGenericAllocationHandle handle;
        CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};

        CALL_DRIVER(cuMemCreate, &handle, page, &properties, 0);
        CALL_DRIVER(cuMemMap, base + mapped, page, 0, handle, 0);
        CALL_DRIVER(cuMemRelease, handle);
        CALL_DRIVER(cuMemSetAccess, base + mapped, page, &access, 1);
        mapped += page;
    }

    static constexpr size_t RESERVED = size_t{32} << 30;
    static constexpr int ALIGNMENT = 128;
    CUmemAllocationProp properties = {};
    CUdeviceptr base;
    size_t page, mapped = 0, used = 0;
};

/* Counts what happened, so that the test can tell that each path was taken. */
class GraphRunner
{
  public:
    int eager = 0, updated = 0, refused = 0;

    void run(const Work &work, bool is_split, bool bug)
    {
        if (!replay || eager < EAGER_TOKENS) {
            eager++;
            work();
            return;
        }
        if (!bug || !exec || is_split != was_split)
            recapture(work);
        was_split = is_split;
        CHECK(cudaGraphLaunch(exec, stream));
    }

  private:
    void recapture(const Work &work)
    {
        if (graph)
            CHECK(cudaGraphDestroy(graph));
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
        work();
        CHECK(cudaStreamEndCapture(stream, &graph));
        if (!exec)
            exec = instantiate(graph);

        cudaGraphExecUpdateResultInfo info;
        cudaError_t error = cudaGraphExecUpdate(exec, graph, &info);
        if (error != cudaErrorGraphExecUpdateFailure) {
            CHECK(error);
            updated++;
            return;
        }
        (void)cudaGetLastError();
        CHECK(cudaGraphExecDestroy(exec));
        exec = instantiate(graph);
        refused++;
    }

    static constexpr int EAGER_TOKENS = 3;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t exec = nullptr;
    bool was_split = false;
};

} // namespace

__global__ void get_row(float *row, const float *table, const int *token)
{
    row[threadIdx.x] = table[*token * WIDTH + threadIdx.x];
}

__global__ void rms_norm(float *normed, const float *x)
{
    float squares = 0;
    for (int i = 0; i < WIDTH; i++)
        squares += x[i] * x[i];
    normed[threadIdx.x] = x[threadIdx.x] * rsqrtf(squares / WIDTH + 1e-6f);
}

__global__ void mul_mat_vec(float *product, const float *matrix, const float *x)
{
    float sum = 0;
    for (int i = 0; i < WIDTH; i++)
        sum += matrix[threadIdx.x * WIDTH + i] * x[i];
    product[threadIdx.x] = sum;
}

__global__ void store_row(__half *row, const float *values)
{
    row[threadIdx.x] = __float2half(values[threadIdx.x]);
}

/* Gives the weighted sum of the rows before `end`, and after it the sum of the weights. */
__global__ void attend(float *partial, const float *query, const __half *cache, int begin, int end)
{
    float sum = 0, total = 0;
    for (const __half *row = cache + begin * WIDTH; row < cache + end * WIDTH; row += WIDTH) {
        float score = 0;
        for (int i = 0; i < WIDTH; i++)
            score += query[i] * __half2float(row[i]);
        float weight = expf(score * rsqrtf(WIDTH));
        sum += weight * __half2float(row[threadIdx.x]);
        total += weight;
    }
    partial[threadIdx.x] = sum;
    if (threadIdx.x == 0)
        partial[WIDTH] = total;
}

__global__ void combine(float *x, const float *first, const float *second)
{
    float sum = first[threadIdx.x] + (second ? second[threadIdx.x] : 0);
    x[threadIdx.x] += sum / (first[WIDTH] + (second ? second[WIDTH] : 0));
}

namespace
{

class Model
{
  public:
    Arena buffer;
    int *token = buffer.take<int>(1);
    float *logits = buffer.take<float>(VOCABULARY);

    Model()
    {
        for (Layer &layer : layers)
            layer = {weights(WIDTH), weights(WIDTH), buffer.take<__half>(CONTEXT * WIDTH)};
    }

    void decode(int position, bool is_split)
    {
        get_row<<<1, WIDTH, 0, stream>>>(x, embedding, token);
        for (const Layer &layer : layers)
            attention(layer, position, is_split);
        mul_mat_vec<<<1, VOCABULARY, 0, stream>>>(logits, head, x);
        CHECK(cudaGetLastError());
    }

  private:
    struct Layer {
        float *query, *key;
        __half *cache;
    };

    float *weights(int rows)
    {
        return upload(buffer.take<float>(rows * WIDTH), random_values(rows * WIDTH, -0.3, 0.3));
    }

    void attention(const Layer &layer, int position, bool is_split)
    {
        float *normed = pool.push(WIDTH), *query = pool.push(WIDTH), *key = pool.push(WIDTH);
        rms_norm<<<1, WIDTH, 0, stream>>>(normed, x);
        mul_mat_vec<<<1, WIDTH, 0, stream>>>(query, layer.query, normed);
        mul_mat_vec<<<1, WIDTH, 0, stream>>>(key, layer.key, normed);
        store_row<<<1, WIDTH, 0, stream>>>(layer.cache + position * WIDTH, key);

        /* A whole page for the first half puts the second in memory that is not mapped yet. */
        int length = position + 1, middle = is_split ? length / 2 : length;
        float *first = pool.push(is_split ? pool.page_floats() : WIDTH + 1), *second = nullptr;
        attend<<<1, WIDTH, 0, stream>>>(first, query, layer.cache, 0, middle);
        if (is_split) {
            second = pool.push(WIDTH + 1);
            attend<<<1, WIDTH, 0, stream>>>(second, query, layer.cache, middle, length);
        }
        combine<<<1, WIDTH, 0, stream>>>(x, first, second);
        pool.pop_to(normed);
    }

    ScratchPool pool;
    float *x = buffer.take<float>(WIDTH);
    float *embedding = weights(VOCABULARY), *head = weights(VOCABULARY);
    Layer layers[LAYERS];
};

} // namespace

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: %s eager|replay [bug]\n", argv[0]);
        return 2;
    }
    replay = strcmp(argv[1], "replay") == 0;
    bool bug = argc > 2 && strcmp(argv[2], "bug") == 0;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

    Model model;
    GraphRunner runner;
    int token = 1;
    for (int position = 0; position < TOKENS; position++) {
        bool is_split = position + 1 >= SPLIT_FROM;
        upload(model.token, {token});
        runner.run([&] { model.decode(position, is_split); }, is_split, bug);

        std::vector<float> logits = download(model.logits, VOCABULARY);
        token = std::max_element(logits.begin(), logits.end()) - logits.begin();
        printf("%d %a\n", token, logits[token]);
    }
    fprintf(stderr, "%d eager, %d updated, %d refused\n", runner.eager, runner.updated,
            runner.refused);
}
