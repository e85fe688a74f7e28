/* A small Llama-style server: prefill, continuous batching, and CUDA graphs for decoding.
 *
 * It prints each request's tokens when the request ends. They are the same with and without
 * --eager, unless --bug plants a mistake that only graph replay is exposed to. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

constexpr int VOCABULARY = 96, WIDTH = 64, HIDDEN = 128, LAYERS = 2, HEADS = 4;
constexpr int HEAD_WIDTH = WIDTH / HEADS;
constexpr int WARP = 32;
/* Attention gives each position of the context one thread of a warp. */
constexpr int CONTEXT = WARP;

/* A graph is captured for each of these batch sizes, and a batch is padded up to the next one. */
constexpr int BUCKETS[] = {1, 2, 4};
constexpr int MAX_BATCH = 4, MAX_PROMPT = 8;
/* A running request owns one slot of the KV cache. Padding rows write to a slot of their own. */
constexpr int PADDING_SLOT = MAX_BATCH;

constexpr struct {
    int arrival_step, prompt_length, wanted_tokens;
} TRAFFIC[] = {{0, 5, 10}, {0, 3, 5}, {0, 8, 7}, {2, 2, 10}, {2, 4, 7}, {3, 6, 3}};

/* Kernels. Each block works on one row, which is one token. They store T and compute in float. */

__device__ float warp_sum(float value)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(~0U, value, distance);
    return value;
}

__device__ float warp_max(float value)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = fmaxf(value, __shfl_xor_sync(~0U, value, distance));
    return value;
}

template <typename T> __device__ float dot(const T *a, const T *b, int length)
{
    float sum = 0;
    for (int i = 0; i < length; i++)
        sum += float(a[i]) * float(b[i]);
    return sum;
}

__device__ int cache_index(int slot, int position)
{
    return (slot * CONTEXT + position) * WIDTH;
}

template <typename T> __global__ void embed(T *out, const T *table, const int *tokens)
{
    out[blockIdx.x * WIDTH + threadIdx.x] = table[tokens[blockIdx.x] * WIDTH + threadIdx.x];
}

template <typename T> __global__ void rms_norm(T *out, const T *in, const T *gain)
{
    const T *row = in + blockIdx.x * WIDTH;
    float squares = 0;
    for (int i = threadIdx.x; i < WIDTH; i += WARP)
        squares += float(row[i]) * float(row[i]);

    float scale = rsqrtf(warp_sum(squares) / WIDTH + 1e-6F);
    for (int i = threadIdx.x; i < WIDTH; i += WARP)
        out[blockIdx.x * WIDTH + i] = float(row[i]) * scale * float(gain[i]);
}

template <typename T> __global__ void linear(T *out, const T *in, const T *weight, int inputs)
{
    out[blockIdx.x * blockDim.x + threadIdx.x] =
        dot(in + blockIdx.x * inputs, weight + threadIdx.x * inputs, inputs);
}

/* Turns each pair of neighbouring elements by an angle that grows with the token's position. */
template <typename T> __global__ void rotary(T *x, const float2 *turns, const int *positions)
{
    constexpr int PAIRS = HEAD_WIDTH / 2;
    float2 turn = turns[positions[blockIdx.x] * PAIRS + threadIdx.x % PAIRS];
    T *pair = x + blockIdx.x * WIDTH + 2 * threadIdx.x;
    float first = pair[0], second = pair[1];

    pair[0] = first * turn.x - second * turn.y;
    pair[1] = second * turn.x + first * turn.y;
}

template <typename T>
__global__ void store_kv(T *keys, T *values, const T *key, const T *value, const int *slots,
                         const int *positions)
{
    int to = cache_index(slots[blockIdx.x], positions[blockIdx.x]) + threadIdx.x;
    int from = blockIdx.x * WIDTH + threadIdx.x;

    keys[to] = key[from];
    values[to] = value[from];
}

/* One warp per row and head. */
template <typename T>
__global__ void attention(T *out, const T *query, const T *keys, const T *values, const int *slots,
                          const int *positions)
{
    __shared__ float shares[CONTEXT];
    int slot = slots[blockIdx.x], last = positions[blockIdx.x], lane = threadIdx.x;
    int head = blockIdx.y * HEAD_WIDTH, own = blockIdx.x * WIDTH + head;

    float score = -INFINITY;
    if (lane <= last)
        score = dot(query + own, keys + cache_index(slot, lane) + head, HEAD_WIDTH) *
                rsqrtf(HEAD_WIDTH);
    float share = expf(score - warp_max(score));
    shares[lane] = share / warp_sum(share);
    __syncthreads();

    if (lane < HEAD_WIDTH) {
        float sum = 0;
        for (int position = 0; position <= last; position++)
            sum += shares[position] * float(values[cache_index(slot, position) + head + lane]);
        out[own + lane] = sum;
    }
}

template <typename T> __global__ void swiglu(T *out, const T *gate, const T *up)
{
    int i = blockIdx.x * HIDDEN + threadIdx.x;

    out[i] = float(gate[i]) / (1 + expf(-float(gate[i]))) * float(up[i]);
}

template <typename T> __global__ void add_residual(T *x, const T *update)
{
    int i = blockIdx.x * WIDTH + threadIdx.x;

    x[i] = float(x[i]) + float(update[i]);
}

template <typename T> __global__ void pick_likeliest(int *tokens, const T *logits)
{
    const T *row = logits + blockIdx.x * VOCABULARY;
    int best = 0;
    for (int token = 1; token < VOCABULARY; token++)
        if (float(row[token]) > float(row[best]))
            best = token;
    tokens[blockIdx.x] = best;
}

/* The model. */

#define CHECK(call) check(call, #call)

static void check(cudaError_t error, const char *call)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "serve: %s: %s\n", call, cudaGetErrorString(error));
        exit(1);
    }
}

/* An array in device memory, filled and read back on one stream. */
template <typename T> class Buffer
{
  public:
    Buffer(size_t count, cudaStream_t stream) : stream(stream)
    {
        CHECK(cudaMalloc(&data, count * sizeof(T)));
        CHECK(cudaMemsetAsync(data, 0, count * sizeof(T), stream));
    }

    Buffer(const std::vector<T> &values, cudaStream_t stream) : stream(stream)
    {
        CHECK(cudaMalloc(&data, values.size() * sizeof(T)));
        upload(values);
    }

    Buffer(const Buffer &) = delete;
    Buffer &operator=(const Buffer &) = delete;

    ~Buffer()
    {
        CHECK(cudaFree(data));
    }

    operator T *() const
    {
        return data;
    }

    void upload(const std::vector<T> &values)
    {
        CHECK(cudaMemcpyAsync(data, values.data(), values.size() * sizeof(T),
                              cudaMemcpyHostToDevice, stream));
    }

    std::vector<T> download(size_t count) const
    {
        std::vector<T> values(count);
        CHECK(cudaMemcpyAsync(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost,
                              stream));
        CHECK(cudaStreamSynchronize(stream));
        return values;
    }

  private:
    T *data = nullptr;
    cudaStream_t stream;
};

/* Makes weights on the CPU from a fixed seed, so that every run gets the same. */
template <typename T> struct Weights {
    cudaStream_t stream;
    std::mt19937 generator{0};

    Buffer<T> uniform(int count, float centre, float reach)
    {
        std::vector<T> values(count);
        for (T &value : values)
            value = centre + reach * (float(generator()) / 0x1p31F - 1);
        return {values, stream};
    }

    Buffer<T> matrix(int outputs, int inputs)
    {
        return uniform(outputs * inputs, 0, std::sqrt(3.0F / float(inputs)));
    }

    Buffer<T> gain()
    {
        return uniform(WIDTH, 1, 0.2F);
    }

    Buffer<T> zeros(size_t count)
    {
        return {count, stream};
    }
};

static std::vector<float2> rotary_turns()
{
    std::vector<float2> turns;
    for (int position = 0; position < CONTEXT; position++) {
        for (int i = 0; i < HEAD_WIDTH; i += 2) {
            double angle = position * std::pow(10000.0, -double(i) / HEAD_WIDTH);
            turns.push_back({float(std::cos(angle)), float(std::sin(angle))});
        }
    }
    return turns;
}

/* One row per token: its id, its position in its sequence, and that sequence's cache slot. */
struct Batch {
    std::vector<int> tokens, positions, slots;

    void add(int token, int position, int slot)
    {
        tokens.push_back(token);
        positions.push_back(position);
        slots.push_back(slot);
    }

    int size() const
    {
        return int(tokens.size());
    }
};

struct DeviceBatch {
    Buffer<int> tokens, positions, slots;

    DeviceBatch(size_t rows, cudaStream_t stream)
        : tokens(rows, stream), positions(rows, stream), slots(rows, stream)
    {
    }
};

template <typename T> struct Layer {
    Weights<T> &make;
    Buffer<T> attention_gain = make.gain(), mlp_gain = make.gain();
    Buffer<T> query = make.matrix(WIDTH, WIDTH), key = make.matrix(WIDTH, WIDTH);
    Buffer<T> value = make.matrix(WIDTH, WIDTH), out = make.matrix(WIDTH, WIDTH);
    Buffer<T> gate = make.matrix(HIDDEN, WIDTH), up = make.matrix(HIDDEN, WIDTH);
    Buffer<T> down = make.matrix(WIDTH, HIDDEN);
    Buffer<T> keys = make.zeros((MAX_BATCH + 1) * CONTEXT * WIDTH);
    Buffer<T> values = make.zeros((MAX_BATCH + 1) * CONTEXT * WIDTH);
};

template <typename T> class Model
{
  public:
    const cudaStream_t stream;

    explicit Model(cudaStream_t stream) : stream(stream)
    {
    }

    /* Adds the batch's tokens to the KV cache, and computes a row of logits for each. */
    void forward(const DeviceBatch &batch, int rows)
    {
        embed<T><<<rows, WIDTH, 0, stream>>>(x, embedding, batch.tokens);
        for (const Layer<T> &layer : layers) {
            add_attention(layer, batch, rows);
            add_mlp(layer, rows);
        }
        rms_norm<T><<<rows, WARP, 0, stream>>>(normed, x, final_gain);
        linear<T><<<rows, VOCABULARY, 0, stream>>>(logits, normed, head, WIDTH);
        CHECK(cudaGetLastError());
    }

    std::vector<int> sample(int rows)
    {
        pick_likeliest<T><<<rows, 1, 0, stream>>>(sampled, logits);
        CHECK(cudaGetLastError());
        return sampled.download(rows);
    }

  private:
    void add_attention(const Layer<T> &layer, const DeviceBatch &batch, int rows)
    {
        rms_norm<T><<<rows, WARP, 0, stream>>>(normed, x, layer.attention_gain);
        linear<T><<<rows, WIDTH, 0, stream>>>(query, normed, layer.query, WIDTH);
        linear<T><<<rows, WIDTH, 0, stream>>>(key, normed, layer.key, WIDTH);
        linear<T><<<rows, WIDTH, 0, stream>>>(value, normed, layer.value, WIDTH);
        rotary<T><<<rows, WIDTH / 2, 0, stream>>>(query, turns, batch.positions);
        rotary<T><<<rows, WIDTH / 2, 0, stream>>>(key, turns, batch.positions);
        store_kv<T><<<rows, WIDTH, 0, stream>>>(layer.keys, layer.values, key, value, batch.slots,
                                                batch.positions);
        attention<T><<<dim3(rows, HEADS), WARP, 0, stream>>>(
            attended, query, layer.keys, layer.values, batch.slots, batch.positions);
        linear<T><<<rows, WIDTH, 0, stream>>>(update, attended, layer.out, WIDTH);
        add_residual<T><<<rows, WIDTH, 0, stream>>>(x, update);
    }

    void add_mlp(const Layer<T> &layer, int rows)
    {
        rms_norm<T><<<rows, WARP, 0, stream>>>(normed, x, layer.mlp_gain);
        linear<T><<<rows, HIDDEN, 0, stream>>>(gate, normed, layer.gate, WIDTH);
        linear<T><<<rows, HIDDEN, 0, stream>>>(up, normed, layer.up, WIDTH);
        swiglu<T><<<rows, HIDDEN, 0, stream>>>(activated, gate, up);
        linear<T><<<rows, WIDTH, 0, stream>>>(update, activated, layer.down, HIDDEN);
        add_residual<T><<<rows, WIDTH, 0, stream>>>(x, update);
    }

    Buffer<T> activations(int width)
    {
        return make.zeros(MAX_PROMPT * width);
    }

    Weights<T> make{stream};
    Buffer<T> embedding = make.matrix(VOCABULARY, WIDTH);
    Layer<T> layers[LAYERS] = {{make}, {make}};
    Buffer<T> final_gain = make.gain(), head = make.matrix(VOCABULARY, WIDTH);
    Buffer<float2> turns{rotary_turns(), stream};

    Buffer<T> x = activations(WIDTH), normed = activations(WIDTH), update = activations(WIDTH);
    Buffer<T> query = activations(WIDTH), key = activations(WIDTH), value = activations(WIDTH);
    Buffer<T> attended = activations(WIDTH), logits = activations(VOCABULARY);
    Buffer<T> gate = activations(HIDDEN), up = activations(HIDDEN), activated = activations(HIDDEN);
    Buffer<int> sampled{MAX_PROMPT, stream};
};

/* The server. */

struct Options {
    bool eager = false, bug = false;
    std::string dtype = "float32";
};

/* Decodes by replaying graphs, which read their inputs from buffers at fixed addresses. */
template <typename T> class GraphDecoder
{
  public:
    GraphDecoder(Model<T> &model, bool bug)
        : stream(model.stream), inputs(MAX_BATCH, stream), bug(bug)
    {
        for (int bucket : BUCKETS) {
            cudaGraph_t graph;
            CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
            model.forward(inputs, bucket);
            CHECK(cudaStreamEndCapture(stream, &graph));
            CHECK(cudaGraphInstantiate(&graphs[bucket], graph));
            CHECK(cudaGraphDestroy(graph));
        }
    }

    ~GraphDecoder()
    {
        for (auto [bucket, graph] : graphs)
            CHECK(cudaGraphExecDestroy(graph));
    }

    void forward(Batch batch)
    {
        int size = batch.size();
        auto [bucket, graph] = *graphs.lower_bound(size);
        while (batch.size() < bucket)
            batch.add(0, 0, PADDING_SLOT);

        inputs.tokens.upload(batch.tokens);
        inputs.positions.upload(batch.positions);
        /* The planted bug: a batch of the same size is taken to hold the same requests. It does not
         * when one request ends and another takes its place. */
        if (!(bug && size == last_size))
            inputs.slots.upload(batch.slots);
        last_size = size;
        CHECK(cudaGraphLaunch(graph, stream));
    }

  private:
    cudaStream_t stream;
    DeviceBatch inputs;
    std::map<int, cudaGraphExec_t> graphs;
    bool bug;
    int last_size = 0;
};

struct Request {
    int number, arrival_step;
    size_t wanted_tokens;
    std::vector<int> prompt = {}, output = {};
    int slot = PADDING_SLOT;
};

template <typename T> class Server
{
  public:
    Server(const Options &options, cudaStream_t stream) : model(stream), inputs(MAX_PROMPT, stream)
    {
        if (!options.eager)
            graphs.emplace(model, options.bug);
        for (int slot = 0; slot < MAX_BATCH; slot++)
            free_slots.push_back(slot);
    }

    void serve(std::deque<Request> waiting)
    {
        for (int step = 0; !waiting.empty() || !running.empty(); step++) {
            while (!waiting.empty() && waiting[0].arrival_step <= step && !free_slots.empty()) {
                prefill(waiting[0]);
                waiting.pop_front();
            }
            if (!running.empty())
                decode();
            retire();
        }
    }

  private:
    void forward_eagerly(const Batch &batch)
    {
        inputs.tokens.upload(batch.tokens);
        inputs.positions.upload(batch.positions);
        inputs.slots.upload(batch.slots);
        model.forward(inputs, batch.size());
    }

    /* Prompts come in every length, so they always run eagerly. */
    void prefill(Request request)
    {
        request.slot = free_slots.front();
        free_slots.pop_front();

        Batch batch;
        for (int token : request.prompt)
            batch.add(token, batch.size(), request.slot);
        forward_eagerly(batch);
        request.output.push_back(model.sample(batch.size()).back());
        running.push_back(request);
    }

    void decode()
    {
        Batch batch;
        for (const Request &request : running) {
            int position = int(request.prompt.size() + request.output.size()) - 1;
            batch.add(request.output.back(), position, request.slot);
        }
        if (graphs)
            graphs->forward(batch);
        else
            forward_eagerly(batch);

        std::vector<int> tokens = model.sample(batch.size());
        for (size_t row = 0; row < running.size(); row++)
            running[row].output.push_back(tokens[row]);
    }

    void retire()
    {
        for (auto request = running.begin(); request != running.end();) {
            if (request->output.size() < request->wanted_tokens) {
                ++request;
                continue;
            }
            printf("request %d:", request->number);
            for (int token : request->output)
                printf(" %d", token);
            printf("\n");
            free_slots.push_back(request->slot);
            request = running.erase(request);
        }
    }

    Model<T> model;
    DeviceBatch inputs;
    std::optional<GraphDecoder<T>> graphs;
    std::vector<Request> running;
    std::deque<int> free_slots;
};

static std::deque<Request> make_requests()
{
    std::mt19937 generator(1);
    std::deque<Request> requests;

    for (auto [arrival_step, prompt_length, wanted_tokens] : TRAFFIC) {
        Request request{int(requests.size()), arrival_step, size_t(wanted_tokens)};
        for (int i = 0; i < prompt_length; i++)
            request.prompt.push_back(int(generator() % VOCABULARY));
        requests.push_back(request);
    }
    return requests;
}

template <typename T> static void run(const Options &options)
{
    cudaStream_t stream;

    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    Server<T>(options, stream).serve(make_requests());
    CHECK(cudaStreamDestroy(stream));
}

static int usage(FILE *out, int status)
{
    fputs("usage: serve [--eager] [--bug] [--dtype float32|float16|bfloat16]\n"
          "  --eager  launch kernels one by one\n"
          "  --bug    leave one input of the graphs stale\n",
          out);
    return status;
}

int main(int argc, char **argv)
{
    Options options;

    for (int i = 1; i < argc; i++) {
        std::string argument = argv[i];
        if (argument == "--eager")
            options.eager = true;
        else if (argument == "--bug")
            options.bug = true;
        else if (argument == "--dtype" && i + 1 < argc)
            options.dtype = argv[++i];
        else if (argument == "--help" || argument == "-h")
            return usage(stdout, 0);
        else
            return usage(stderr, 2);
    }

    if (options.dtype == "float32")
        run<float>(options);
    else if (options.dtype == "float16")
        run<__half>(options);
    else if (options.dtype == "bfloat16")
        run<__nv_bfloat16>(options);
    else
        return usage(stderr, 2);
    return 0;
}
