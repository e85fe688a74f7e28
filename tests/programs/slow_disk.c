/* Preloaded, it holds up the first write of any thread but the main one for longer than the shim
 * would wait for a device. */
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    static atomic_bool has_stalled;

    if (gettid() != getpid() && !atomic_exchange(&has_stalled, true))
        sleep(3);
    return syscall(SYS_pwrite64, fd, bytes, size, offset);
}
