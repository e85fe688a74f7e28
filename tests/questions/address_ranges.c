/* What does cuMemGetAddressRange give for a pointer inside each kind of memory? And can
 * cuPointerGetAttributes tell that a graph's memory is readable? */
#include <sys/wait.h>
#include <unistd.h>

#include "graphs.h"

static void ask(const char *kind, CUdeviceptr start)
{
    CUdeviceptr base;
    size_t size;
    CUresult result = cuMemGetAddressRange(&base, &size, start + BYTES / 2);

    if (result != CUDA_SUCCESS)
        answer_with_code(kind, result);
    else if (base == start && size == BYTES)
        answer(kind, "the allocation");
    else
        printf("%s: %zu bytes, from %llu before it\n", kind, size, start - base);
}

/* The header does not list the access flags among what this call takes. */
static void ask_if_readable(CUdeviceptr address)
{
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_ACCESS_FLAGS};
    unsigned type = 0;
    unsigned access = CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE;
    CUresult result = cuPointerGetAttributes(2, wanted, (void *[]){&type, &access}, address);

    answer_whether("its attributes say that it is readable",
                   result == CUDA_SUCCESS && type == CU_MEMORYTYPE_DEVICE &&
                       access != CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE);
}

static int open_in_child(int from_parent)
{
    CUipcMemHandle handle;
    CUdeviceptr opened;

    REQUIRE(read(from_parent, &handle, sizeof handle) == sizeof handle);
    start_cuda();
    if (answer_with_code("opening an IPC handle",
                         cuIpcOpenMemHandle(&opened, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)))
        ask("IPC", opened);
    return 0;
}

int main(void)
{
    CUDA_MEM_ALLOC_NODE_PARAMS allocation = {
        .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE}},
        .bytesize = BYTES,
    };
    CUipcMemHandle handle;
    CUdeviceptr address;
    CUgraphNode node;
    int channel[2];
    int status;

    REQUIRE(pipe(channel) == 0);
    pid_t child = fork();

    close(channel[child == 0]);
    if (child == 0)
        return open_in_child(channel[0]);
    start_cuda();
    CHECK(cuMemAllocAsync(&address, BYTES, stream));
    CHECK(cuStreamSynchronize(stream));
    ask("pool", address);
    CHECK(cuMemAllocManaged(&address, BYTES, CU_MEM_ATTACH_GLOBAL));
    ask("managed", address);

    CUgraph graph = new_graph();

    CHECK(cuGraphAddMemAllocNode(&node, graph, NULL, 0, &allocation));
    add_store(graph, &node, 1, allocation.dptr, 0, 1);
    ask("graph, before a launch", allocation.dptr);
    stored_by(exec_of(graph), allocation.dptr, 0);
    ask("graph, after it", allocation.dptr);
    ask_if_readable(allocation.dptr);

    address = new_floats(COUNT, 0);
    ask("device", address);
    fflush(stdout);
    CHECK(cuIpcGetMemHandle(&handle, address));
    REQUIRE(write(channel[1], &handle, sizeof handle) == sizeof handle);
    REQUIRE(wait(&status) == child && status == 0);
    return 0;
}
