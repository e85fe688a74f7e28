/* Preloaded, it kills the process at its Nth call that writes, names or removes a file, before that
 * is made. KILL_AT_CALL is N. */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void count_call(void)
{
    static atomic_long calls;
    const char *fatal = getenv("KILL_AT_CALL");

    if (fatal && ++calls == strtol(fatal, NULL, 10))
        raise(SIGKILL);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    count_call();
    return syscall(SYS_pwrite64, fd, bytes, size, offset);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    count_call();
    return (int)syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
}

int unlink(const char *path)
{
    count_call();
    return (int)syscall(SYS_unlink, path);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
