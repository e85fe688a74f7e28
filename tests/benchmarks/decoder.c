/* Decodes with random weights in the proportions of Llama 3 8B, whose width is 4096: heads of 128,
 * four queries to a key, and a feed-forward layer of 3.5 widths. Prints each step's tokens.
 *
 *   width=N layers=N batch=N steps=N
 *   context=N   the cache's positions, of which half are filled at the start
 *   replay      in a graph
 *   async       the tokens are read as PyTorch reads them, by an asynchronous copy and a wait */
#include "decoder.h"

#include <math.h>
#include <stdint.h>

#include "../programs/support.h"

#define OUT_IN "P13__nv_bfloat16PKS_"

enum { MAX_LAYERS = 128 };

struct layer {
    CUdeviceptr attention_gain, query, key, value, output, cache;
    CUdeviceptr feed_gain, gate, up, down;
};

static unsigned width, cache_width, feed_width, vocabulary, layer_count, batch;
static struct layer layers[MAX_LAYERS];
static CUdeviceptr table, last_gain, head, tokens, position;
static CUdeviceptr state, normal, queries, keys, values, mixed, change, gates, ups, active, logits;

/* Uniform in [-limit, limit]. */
static CUdeviceptr new_tensor(size_t count, float limit)
{
    static uint64_t random = 1;
    uint16_t *elements = malloc(count * sizeof *elements);
    CUdeviceptr address;

    REQUIRE(elements);
    for (size_t i = 0; i < count; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        float value = (float)(int32_t)(random >> 32) * 0x1p-31F * limit;

        memcpy(&elements[i], (char *)&value + 2, sizeof *elements);
    }
    CHECK(cuMemAlloc(&address, count * sizeof *elements));
    CHECK(cuMemcpyHtoD(address, elements, count * sizeof *elements));
    free(elements);
    return address;
}

static CUdeviceptr new_weights(size_t rows, size_t columns)
{
    return new_tensor(rows * columns, sqrtf(3.0F / (float)columns));
}

static CUdeviceptr new_rows(size_t columns)
{
    return new_tensor(batch * columns, 0);
}

static void allocate(unsigned positions)
{
    for (struct layer *layer = layers; layer < layers + layer_count; layer++) {
        layer->attention_gain = new_tensor(width, 1);
        layer->query = new_weights(width, width);
        layer->key = new_weights(cache_width, width);
        layer->value = new_weights(cache_width, width);
        layer->output = new_weights(width, width);
        layer->cache = new_tensor((size_t)positions * batch * 2 * cache_width, 1);
        layer->feed_gain = new_tensor(width, 1);
        layer->gate = new_weights(feed_width, width);
        layer->up = new_weights(feed_width, width);
        layer->down = new_weights(width, feed_width);
    }
    table = new_tensor((size_t)vocabulary * width, 1);
    last_gain = new_tensor(width, 1);
    head = new_weights(vocabulary, width);
    tokens = new_rows(sizeof(int) / 2);
    position = new_tensor(sizeof(int) / 2, 0);
    state = new_rows(width);
    normal = new_rows(width);
    queries = new_rows(width);
    keys = new_rows(cache_width);
    values = new_rows(cache_width);
    mixed = new_rows(width);
    change = new_rows(width);
    gates = new_rows(feed_width);
    ups = new_rows(feed_width);
    active = new_rows(feed_width);
    logits = new_rows(vocabulary);
    CHECK(cuMemsetD32(tokens, 1, batch));
    CHECK(cuCtxSynchronize());
}

/* Each kernel's last parameter is its number of threads. */
#define LAUNCH(symbol, threads, count, ...)                                                        \
    CHECK(cuLaunchKernel(find_kernel(symbol), ((count) + (threads)-1) / (threads), 1, 1, threads,  \
                         1, 1, 0, stream, (void *[]){__VA_ARGS__, &(unsigned){count}}, NULL))

static void normalise(CUdeviceptr gain)
{
    LAUNCH("_Z9normalise" OUT_IN "S2_jj", BLOCK, batch, &normal, &state, &gain, &width);
}

static void project(CUdeviceptr out, unsigned rows, CUdeviceptr in, unsigned columns,
                    CUdeviceptr weights)
{
    LAUNCH("_Z7project" OUT_IN "S2_jjj", PROJECT_THREADS, rows, &out, &in, &weights, &columns,
           &batch);
}

static void rotate(CUdeviceptr rows, unsigned columns)
{
    LAUNCH("_Z6rotateP13__nv_bfloat16PKij", BLOCK, batch * columns / 2, &rows, &position);
}

static void add_change(void)
{
    LAUNCH("_Z10accumulate" OUT_IN "j", BLOCK, batch * width, &state, &change);
}

static void attend(struct layer *layer)
{
    normalise(layer->attention_gain);
    project(queries, width, normal, width, layer->query);
    project(keys, cache_width, normal, width, layer->key);
    project(values, cache_width, normal, width, layer->value);
    rotate(queries, width);
    rotate(keys, cache_width);
    LAUNCH("_Z8remember" OUT_IN "S2_PKijj", BLOCK, batch * cache_width, &layer->cache, &keys,
           &values, &position, &cache_width);
    LAUNCH("_Z6attend" OUT_IN "S2_PKijj", BLOCK, batch * cache_width / HEAD, &mixed, &queries,
           &layer->cache, &position, &cache_width);
    project(change, width, mixed, width, layer->output);
    add_change();
}

static void feed_forward(const struct layer *layer)
{
    normalise(layer->feed_gain);
    project(gates, feed_width, normal, width, layer->gate);
    project(ups, feed_width, normal, width, layer->up);
    LAUNCH("_Z8activate" OUT_IN "S2_j", BLOCK, batch * feed_width, &active, &gates, &ups);
    project(change, width, active, feed_width, layer->down);
    add_change();
}

static void forward(void)
{
    LAUNCH("_Z5embed" OUT_IN "PKijj", BLOCK, batch * width, &state, &table, &tokens, &width);
    for (unsigned i = 0; i < layer_count; i++) {
        attend(&layers[i]);
        feed_forward(&layers[i]);
    }
    normalise(last_gain);
    project(logits, vocabulary, normal, width, head);
    LAUNCH("_Z6choosePiPK13__nv_bfloat16jj", BLOCK, batch, &tokens, &logits, &vocabulary);
}

static void print_tokens(bool async)
{
    int chosen[MAX_BATCH];

    if (async)
        CHECK(cuMemcpyDtoHAsync(chosen, tokens, batch * sizeof *chosen, stream));
    CHECK(cuStreamSynchronize(stream));
    if (!async)
        CHECK(cuMemcpyDtoH(chosen, tokens, batch * sizeof *chosen));
    print_hex(chosen, batch * sizeof *chosen);
}

int main(int argc, char **argv)
{
    unsigned positions = option(argv, "context", 256);
    unsigned steps = option(argv, "steps", 1);
    CUgraphExec exec = NULL;

    (void)argc;
    width = option(argv, "width", 512);
    layer_count = option(argv, "layers", 1);
    batch = option(argv, "batch", 1);
    cache_width = width / GROUP;
    feed_width = width * 7 / 2;
    /* The 8B model has 31 widths of it, for 32 layers. */
    vocabulary = width * layer_count;
    REQUIRE(width && width % (GROUP * HEAD) == 0 && layer_count && layer_count <= MAX_LAYERS);
    REQUIRE(batch && batch <= MAX_BATCH && steps <= positions / 2);
    start_cuda();
    allocate(positions);
    if (has_word(argv, "replay")) {
        begin_capture();
        forward();
        exec = instantiate(end_capture());
    }
    for (unsigned step = 0; step < steps; step++) {
        CHECK(cuMemcpyHtoDAsync(position, &(unsigned){positions / 2 + step}, sizeof(int), stream));
        if (exec)
            CHECK(cuGraphLaunch(exec, stream));
        else
            forward();
        print_tokens(has_word(argv, "async"));
    }
    return 0;
}
