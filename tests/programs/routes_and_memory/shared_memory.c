/* A child exports memory, and its parent opens it and puts it through try_memory. The child then
 * adds 1 to what the parent wrote, and prints it.
 *
 *   ipc            by cuIpcGetMemHandle; the parent opens it twice, and closes it once at first
 *   export-first   as a descriptor, before the child maps it; by default, afterwards
 *   one-report     the child is not recorded */
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trial.h"

#define DESCRIPTOR CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR

/* Sends or receives a handle's bytes, and a descriptor with them. */
static void pass(int socket, bool sending, CUipcMemHandle *handle, int *descriptor)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {
        .msg_iov = &(struct iovec){handle, sizeof *handle},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof control,
    };
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);

    header->cmsg_len = CMSG_LEN(sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), descriptor, sizeof(int));
    REQUIRE((sending ? sendmsg(socket, &message, 0) : recvmsg(socket, &message, 0)) ==
            sizeof *handle);
    memcpy(descriptor, CMSG_DATA(header), sizeof(int));
}

static CUdeviceptr map_for_use(CUmemGenericAllocationHandle memory)
{
    CUdeviceptr address = map_page(memory);

    set_access(address, 0, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return address;
}

static CUdeviceptr export_page(bool before_mapping, int *descriptor)
{
    CUmemGenericAllocationHandle memory = new_page(0, DESCRIPTOR);
    CUdeviceptr address = before_mapping ? 0 : map_for_use(memory);

    CHECK(cuMemExportToShareableHandle(descriptor, memory, DESCRIPTOR, 0));
    return before_mapping ? map_for_use(memory) : address;
}

static void run_exporter(char **argv, int socket)
{
    CUipcMemHandle handle = {0};
    int descriptor = STDIN_FILENO;
    CUdeviceptr address;
    char nothing;

    if (has_word(argv, "ipc")) {
        address = new_floats(FEW, 0);
        CHECK(cuIpcGetMemHandle(&handle, address));
    } else {
        address = export_page(has_word(argv, "export-first"), &descriptor);
    }
    pass(socket, true, &handle, &descriptor);
    REQUIRE(read(socket, &nothing, 1) == 0);
    increment(stream, address, FEW, 0);
    print_device(address, FEW_BYTES);
}

static void close_ipc(CUdeviceptr address)
{
    CHECK(cuIpcCloseMemHandle(address));
}

static void unmap(CUdeviceptr address)
{
    CHECK(cuMemUnmap(address, page));
}

static void run_importer(char **argv, int socket)
{
    CUmemGenericAllocationHandle memory;
    CUipcMemHandle handle;
    int descriptor = -1;
    CUdeviceptr address;

    pass(socket, false, &handle, &descriptor);
    if (has_word(argv, "ipc")) {
        for (int i = 0; i < 2; i++)
            CHECK(cuIpcOpenMemHandle(&address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
        close_ipc(address);
        try_memory(argv, address, close_ipc);
        return;
    }
    CHECK(cuMemImportFromShareableHandle(&memory, (void *)(intptr_t)descriptor, DESCRIPTOR));
    address = map_for_use(memory);
    CHECK(cuMemRelease(memory));
    try_memory(argv, address, unmap);
}

int main(int argc, char **argv)
{
    int sockets[2];
    int status;

    (void)argc;
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    pid_t child = fork();

    close(sockets[child == 0]);
    if (child == 0 && has_word(argv, "one-report"))
        setenv("PHASESHIM_LEVEL", "off", true);
    start_cuda();
    if (child == 0) {
        run_exporter(argv, sockets[0]);
        return 0;
    }
    run_importer(argv, sockets[1]);
    close(sockets[1]);
    return waitpid(child, &status, 0) != child || status != 0;
}
