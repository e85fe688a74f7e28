/* The kernels of a Llama-shaped decoder in bfloat16, beside those of the test programs. Like a real
 * one's, they read each weight once a step, whatever the batch. */
#include "../programs/kernels.cu"

#include "decoder.h"

#define DEVICE static inline __attribute__((device, always_inline))

typedef unsigned short eight_weights __attribute__((ext_vector_type(8)));
typedef __nv_bfloat16 bf16;

DEVICE float widen(unsigned short bits)
{
    return __builtin_bit_cast(float, (unsigned)bits << 16);
}

DEVICE float load(const bf16 *at)
{
    return widen(*(const unsigned short *)at);
}

DEVICE void store(bf16 *at, float value)
{
    *(unsigned short *)at = (__builtin_bit_cast(unsigned, value) + 0x8000) >> 16;
}

DEVICE float exponential(float x)
{
    return __nvvm_ex2_approx_f(x * 1.442695F);
}

KERNEL void embed(bf16 *out, const bf16 *table, const int *tokens, unsigned width, unsigned count)
{
    unsigned i = own_element();

    if (i < count)
        out[i] = table[(unsigned long)tokens[i / width] * width + i % width];
}

/* A thread to a row. */
KERNEL void normalise(bf16 *out, const bf16 *in, const bf16 *gain, unsigned width, unsigned count)
{
    unsigned first = own_element() * width;
    float squares = 1e-6F;

    if (own_element() >= count)
        return;
    for (unsigned i = 0; i < width; i++)
        squares += load(in + first + i) * load(in + first + i);
    float scale = __nvvm_rsqrt_approx_f(squares / (float)width);

    for (unsigned i = 0; i < width; i++)
        store(out + first + i, load(in + first + i) * scale * load(gain + i));
}

/* A thread to a row of the weights. Each block stages the input once, in tiles. */
KERNEL void project(bf16 *out, const bf16 *in, const bf16 *weights, unsigned width, unsigned batch,
                    unsigned count)
{
    static __attribute__((shared)) volatile float tile[MAX_BATCH][PROJECT_THREADS];
    unsigned lane = __nvvm_read_ptx_sreg_tid_x();
    const bf16 *row = weights + (unsigned long)own_element() * width;
    float sums[MAX_BATCH] = {};

    for (unsigned first = 0; first < width; first += PROJECT_THREADS) {
        for (unsigned b = 0; b < batch; b++)
            tile[b][lane] = load(in + b * width + first + lane);
        __syncthreads();
        for (unsigned i = 0; own_element() < count && i < PROJECT_THREADS; i += 8) {
            eight_weights eight = *(const eight_weights *)(row + first + i);

            for (unsigned b = 0; b < batch; b++)
                for (unsigned j = 0; j < 8; j++)
                    sums[b] += widen(eight[j]) * tile[b][i + j];
        }
        __syncthreads();
    }
    for (unsigned b = 0; own_element() < count && b < batch; b++)
        store(out + b * count + own_element(), sums[b]);
}

/* A thread to a pair of elements. */
KERNEL void rotate(bf16 *values, const int *position, unsigned count)
{
    unsigned i = own_element();

    if (i >= count)
        return;
    float angle = (float)*position * exponential(-0.14F * (float)(i % (HEAD / 2)));
    float sine = __nvvm_sin_approx_f(angle);
    float cosine = __nvvm_cos_approx_f(angle);
    float x = load(values + 2 * i);
    float y = load(values + 2 * i + 1);

    store(values + 2 * i, x * cosine - y * sine);
    store(values + 2 * i + 1, x * sine + y * cosine);
}

/* The cache is [position][batch][keys, values][width]. */
KERNEL void remember(bf16 *cache, const bf16 *keys, const bf16 *values, const int *position,
                     unsigned width, unsigned count)
{
    unsigned i = own_element();

    if (i >= count)
        return;
    bf16 *slot = cache + 2 * ((unsigned long)*position * count + i / width * width) + i % width;

    slot[0] = keys[i];
    slot[width] = values[i];
}

/* A thread to a head of the cache, which it reads once for all the queries of its group. */
KERNEL void attend(bf16 *out, const bf16 *queries, const bf16 *cache, const int *position,
                   unsigned width, unsigned count)
{
    unsigned head = own_element();
    float query[GROUP * HEAD];
    float sums[GROUP * HEAD] = {};
    float totals[GROUP] = {};

    if (head >= count)
        return;
    const bf16 *keys = cache + 2 * (head * HEAD / width * width) + head * HEAD % width;

    for (unsigned i = 0; i < GROUP * HEAD; i++)
        query[i] = load(queries + head * GROUP * HEAD + i);
    for (int left = *position; left >= 0; left--, keys += 2 * count * HEAD) {
        float scores[GROUP] = {};

        for (unsigned i = 0; i < HEAD; i++) {
            float key = load(keys + i);

            for (unsigned q = 0; q < GROUP; q++)
                scores[q] += key * query[q * HEAD + i];
        }
        for (unsigned q = 0; q < GROUP; q++)
            totals[q] += scores[q] = exponential(scores[q] * 0.088F);
        for (unsigned i = 0; i < HEAD; i++) {
            float value = load(keys + width + i);

            for (unsigned q = 0; q < GROUP; q++)
                sums[q * HEAD + i] += scores[q] * value;
        }
    }
    for (unsigned i = 0; i < GROUP * HEAD; i++)
        store(out + head * GROUP * HEAD + i, sums[i] / totals[i / HEAD]);
}

KERNEL void accumulate(bf16 *sums, const bf16 *terms, unsigned count)
{
    unsigned i = own_element();

    if (i < count)
        store(sums + i, load(sums + i) + load(terms + i));
}

KERNEL void activate(bf16 *out, const bf16 *gates, const bf16 *ups, unsigned count)
{
    unsigned i = own_element();

    if (i < count)
        store(out + i, load(gates + i) / (1 + exponential(-load(gates + i))) * load(ups + i));
}

/* A thread to a row. */
KERNEL void choose(int *tokens, const bf16 *logits, unsigned width, unsigned count)
{
    float highest = -__builtin_inff();
    int best = 0;

    if (own_element() >= count)
        return;
    for (unsigned i = 0; i < width; i++) {
        float logit = load(logits + own_element() * width + i);

        best = logit > highest ? (int)i : best;
        highest = logit > highest ? logit : highest;
    }
    tokens[own_element()] = best;
}
