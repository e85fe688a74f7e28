#include "support.h"

#include <libgen.h>
#include <limits.h>
#include <semaphore.h>

CUcontext context;
CUmodule module;
CUstream stream;

#define ADD "_Z3addPfPKfS1_j"
#define INCREMENT "_Z9increment6bundle"

static sem_t gate;

bool has_word(char **argv, const char *word)
{
    while (*++argv)
        if (strcmp(*argv, word) == 0)
            return true;
    return false;
}

unsigned option(char **argv, const char *name, unsigned fallback)
{
    size_t length = strlen(name);

    while (*++argv)
        if (strncmp(*argv, name, length) == 0 && (*argv)[length] == '=')
            return (unsigned)strtoul(*argv + length + 1, NULL, 10);
    return fallback;
}

const char *kernels_path(void)
{
    static char path[PATH_MAX + 16];
    char program[PATH_MAX];

    REQUIRE(realpath("/proc/self/exe", program));
    snprintf(path, sizeof path, "%s/kernels.ptx", dirname(program));
    return path;
}

void start_cuda(void)
{
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoad(&module, kernels_path()));
    /* Now, since a kernel is loaded when it is first asked for, and that may wait for the device.
     */
    find_kernel(SCALE);
    find_kernel(ADD);
    find_kernel(INCREMENT);
    stream = new_stream();
}

CUstream new_stream(void)
{
    CUstream created;

    CHECK(cuStreamCreate(&created, CU_STREAM_NON_BLOCKING));
    return created;
}

CUfunction find_kernel(const char *symbol)
{
    CUfunction kernel;

    CHECK(cuModuleGetFunction(&kernel, module, symbol));
    return kernel;
}

CUdeviceptr new_floats(unsigned count, float first)
{
    float *values = malloc(count * sizeof *values);
    CUdeviceptr address;

    REQUIRE(values);
    for (unsigned i = 0; i < count; i++)
        values[i] = first + (float)i;
    CHECK(cuMemAlloc(&address, count * sizeof *values));
    CHECK(cuMemcpyHtoD(address, values, count * sizeof *values));
    CHECK(cuStreamSynchronize(NULL));
    free(values);
    return address;
}

void print_hex(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        printf("%02x", ((const unsigned char *)bytes)[i]);
    putchar('\n');
    fflush(stdout);
}

void print_device(CUdeviceptr address, size_t size)
{
    void *bytes = malloc(size);

    REQUIRE(bytes);
    CHECK(cuCtxSynchronize());
    CHECK(cuMemcpyDtoH(bytes, address, size));
    print_hex(bytes, size);
    free(bytes);
}

static void launch(const char *symbol, CUstream on, unsigned count, void **params)
{
    CHECK(cuLaunchKernel(find_kernel(symbol), blocks_for(count), 1, 1, BLOCK, 1, 1, 0, on, params,
                         NULL));
}

void scale(CUstream on, CUdeviceptr out, CUdeviceptr in, float factor, unsigned count)
{
    launch(SCALE, on, count, (void *[]){&out, &in, &factor, &count});
}

void add(CUstream on, CUdeviceptr out, CUdeviceptr left, CUdeviceptr right, unsigned count)
{
    launch(ADD, on, count, (void *[]){&out, &left, &right, &count});
}

void increment(CUstream on, CUdeviceptr values, unsigned count, CUdeviceptr never_read)
{
    CUdeviceptr bundle[] = {count, values, never_read};

    launch(INCREMENT, on, count, (void *[]){bundle});
}

void begin_capture(void)
{
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

CUgraph end_capture(void)
{
    CUgraph graph;

    CHECK(cuStreamEndCapture(stream, &graph));
    return graph;
}

CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec exec;

    CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    CHECK(cuGraphDestroy(graph));
    return exec;
}

static void wait_at_gate(void *unused)
{
    (void)unused;
    while (sem_wait(&gate) != 0)
        continue;
}

void close_gate(CUstream on)
{
    REQUIRE(sem_init(&gate, 0, 0) == 0);
    CHECK(cuLaunchHostFunc(on, wait_at_gate, NULL));
}

void open_gate(void)
{
    REQUIRE(sem_post(&gate) == 0);
}
