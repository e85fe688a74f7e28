/* Preloaded, it fails the allocations that the shim's core makes, itself or through libc or cJSON.
 * A site is the core's four innermost calls, as offsets in its file.
 *
 *   ALLOCATION_SITES=FILE   appends each allocation's site
 *   FAIL_SITE=SITE          fails the first allocation there, and prints "failed" on stderr
 *   FAIL_ONWARDS=1          and all that the core makes after it */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

enum { FRAMES = 16, SITE_CALLS = 4, SITE_SIZE = 64 };

static _Thread_local bool is_deciding __attribute__((tls_model("initial-exec")));
static atomic_bool is_ready;
static atomic_bool has_failed;

/* The first backtrace loads a library. */
__attribute__((constructor)) static void get_ready(void)
{
    void *frame;

    is_ready = backtrace(&frame, 1) > 0;
}

static bool find_site(char site[SITE_SIZE])
{
    void *frames[FRAMES];
    int count = backtrace(frames, FRAMES);
    int calls = 0;
    int length = 0;

    for (int i = 0; i < count && calls < SITE_CALLS; i++) {
        struct dl_find_object found;

        if (_dl_find_object(frames[i], &found) != 0)
            break;
        const char *name = found.dlfo_link_map->l_name;

        if (strstr(name, "libphaseshim-core")) {
            length += snprintf(site + length, SITE_SIZE - length, "%s%tx", calls++ ? "-" : "",
                               (char *)frames[i] - (char *)found.dlfo_map_start);
        } else if (!(strstr(name, "/libc.so") || strstr(name, "/libcjson") ||
                     strstr(name, "/failing_allocator"))) {
            break;
        }
    }
    return calls > 0;
}

static bool decide(void)
{
    const char *list = getenv("ALLOCATION_SITES");
    const char *doomed = getenv("FAIL_SITE");
    char site[SITE_SIZE];

    if (!find_site(site))
        return false;
    if (list) {
        int fd = open(list, O_WRONLY | O_CREAT | O_APPEND, 0600);

        dprintf(fd, "%s\n", site);
        close(fd);
    }
    if (!doomed || strcmp(site, doomed) != 0 || atomic_exchange(&has_failed, true))
        return has_failed && getenv("FAIL_ONWARDS");
    dprintf(STDERR_FILENO, "failed\n");
    return true;
}

static bool must_fail(void)
{
    if (!is_ready || is_deciding)
        return false;
    is_deciding = true;
    bool fails = decide();

    is_deciding = false;
    if (fails)
        errno = ENOMEM;
    return fails;
}

void *malloc(size_t size)
{
    return must_fail() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return must_fail() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
    return must_fail() ? NULL : __libc_realloc(block, size);
}

void *mmap(void *address, size_t size, int access, int flags, int fd, off_t offset)
{
    return must_fail() ? MAP_FAILED
                       : (void *)syscall(SYS_mmap, address, size, access, flags, fd, offset);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
