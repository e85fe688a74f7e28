/* The kernels of the C programs here. Built by clang, so that they load on a 12.4 driver. Their
 * names are mangled, because the shim reads element types from a signature. */
#define KERNEL __attribute__((global))

__attribute__((device)) float global_table[4] = {1, 2, 3, 4};

static __attribute__((device)) unsigned own_element()
{
    return __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() +
           __nvvm_read_ptx_sreg_tid_x();
}

KERNEL void scale(float *out, const float *in, float factor, unsigned count)
{
    unsigned i = own_element();

    if (i < count)
        out[i] = in[i] * factor;
}

KERNEL void add(float *out, const float *left, const float *right, unsigned count)
{
    unsigned i = own_element();

    if (i < count)
        out[i] = left[i] + right[i];
}

/* No thread has this number. The shim cannot know that, so it takes the pointer for a real one. */
static __attribute__((device)) void seem_to_use(const void *pointer)
{
    if (own_element() == ~0U)
        *(volatile char *)pointer += 1;
}

KERNEL void put(float *cache, unsigned index, float value)
{
    cache[index] = value;
}

KERNEL void take(float *out, const float *cache, unsigned index)
{
    *out = cache[index];
}

struct bundle {
    unsigned count;
    float *values;
    const void *never_read;
};

KERNEL void increment(bundle bundle)
{
    unsigned i = own_element();

    seem_to_use(bundle.never_read);
    if (i < bundle.count)
        bundle.values[i] += 1;
}

template <typename Element> KERNEL void copy(Element *out, const Element *in, unsigned count)
{
    unsigned i = own_element();

    if (i < count)
        out[i] = in[i];
}

#define COPY(type) template KERNEL void copy(type *, const type *, unsigned)
#define COPY_NARROW(type, storage)                                                                 \
    struct type {                                                                                  \
        storage bits;                                                                              \
    };                                                                                             \
    COPY(type)

COPY_NARROW(__nv_fp8_e4m3, char);
COPY_NARROW(__nv_fp8_e5m2, char);
COPY_NARROW(__half, short);
COPY_NARROW(__nv_bfloat16, short);
COPY(float);
COPY(double);
COPY(short);
COPY(long);
COPY(char);

/* Writes through a pointer that it finds in memory. */
KERNEL void scatter(float *const *table, unsigned index, float value)
{
    (*table)[index] = value;
}

/* Always changes `out`, in a way that shows how often and in which order it ran. */
KERNEL void stir(unsigned *out, const unsigned *left, const unsigned *right, unsigned salt,
                 const void *never_read)
{
    unsigned i = own_element();

    seem_to_use(never_read);
    out[i] += (out[i] * 2 + left[i] * 6 + right[i] * 10 + salt * 2 + i * 4) | 1;
}
