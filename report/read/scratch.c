#include "report/read/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, MOST_RESIDENT = 24 << 20 };

/* In nanoseconds. A pass over a table can map in tens of megabytes in a millisecond. After so many
 * looks that found no change, the program is taken to be waiting for something. */
enum { SHORT_PAUSE = 400000, LONG_PAUSE = 100000000, LOOKS_UNTIL_IDLE = 256 };

#define LOOK_SIGNAL SIGVTALRM

struct mapping {
    void *memory;
    size_t size;
    struct mapping *_Atomic next; /* the handler may read the list while it changes */
};

static atomic_bool forbidden;
static struct mapping *_Atomic mappings;
static timer_t timer;

void scratch_forbid(void)
{
    forbidden = true;
}

/* Of files: the third number in statm. */
static size_t resident_bytes(void)
{
    int statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    char text[128] = "";
    size_t pages = 0;
    int field = 0;

    if (statm < 0)
        return 0;
    for (ssize_t i = 0, length = read(statm, text, sizeof text); i < length; i++)
        if (text[i] == ' ')
            field++;
        else if (field == 2)
            pages = 10 * pages + (size_t)(text[i] - '0');
    close(statm);
    return pages * PAGE;
}

static void look_again_after(long nanoseconds)
{
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = nanoseconds}, NULL);
}

/* A page that is dropped from a shared mapping stays in its file, so this is safe at any time. */
static void trim(int signal_number)
{
    static size_t last;
    static size_t quiet_looks;
    int error = errno;
    size_t resident = resident_bytes();

    (void)signal_number;
    for (const struct mapping *each = mappings; resident > MOST_RESIDENT && each; each = each->next)
        madvise(each->memory, each->size, MADV_DONTNEED);
    quiet_looks = resident == last ? quiet_looks + 1 : 0;
    last = resident;
    if (mappings)
        look_again_after(quiet_looks < LOOKS_UNTIL_IDLE ? SHORT_PAUSE : LONG_PAUSE);
    errno = error;
}

/* By a signal to this thread, since another thread would fall behind on a busy machine. A forked
 * child needs a timer of its own. */
static void keep_trimming(void)
{
    static pid_t timed_process;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = LOOK_SIGNAL};

    event._sigev_un._tid = gettid();
    if (timed_process != getpid() && timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
        return;
    timed_process = getpid();
    sigaction(LOOK_SIGNAL, &(struct sigaction){.sa_handler = trim, .sa_flags = SA_RESTART}, NULL);
    look_again_after(SHORT_PAUSE);
}

/* A file in memory would save none, a disk must not be filled, and a limit kills by a signal. */
static bool has_room(int fd, size_t size)
{
    struct statfs disk;
    struct rlimit limit;

    return fstatfs(fd, &disk) == 0 && disk.f_type != TMPFS_MAGIC &&
           disk.f_bavail * (size_t)disk.f_bsize / 2 >= size &&
           getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= size;
}

const char *scratch_folder(void)
{
    const char *chosen = getenv("TMPDIR");

    return chosen && *chosen ? chosen : "/var/tmp";
}

/* Not every file system has O_TMPFILE. */
int scratch_file(void)
{
    char path[PATH_MAX];
    int fd = open(scratch_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

    if (fd >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
        return fd;
    snprintf(path, sizeof path, "%s/phasediff-XXXXXX", scratch_folder());
    fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

bool scratch_write(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = write(fd, (const char *)data + done, size - done);

        if (wrote < 0 && errno != EINTR)
            return false;
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return true;
}

/* The blocks are taken at once, since a store that finds the disk full is a SIGBUS. */
static void *map_file(size_t size)
{
    int fd = scratch_file();

    if (fd < 0)
        return NULL;
    void *memory = has_room(fd, size) && fallocate(fd, 0, 0, (off_t)size) == 0
                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;

    close(fd);
    return memory == MAP_FAILED ? NULL : memory;
}

void *scratch_map(size_t size)
{
    struct mapping *mapping = forbidden ? NULL : malloc(sizeof *mapping);
    void *memory = mapping ? map_file(size) : NULL;

    if (!memory) {
        free(mapping);
        return NULL;
    }
    *mapping = (struct mapping){memory, size, mappings};
    mappings = mapping;
    keep_trimming();
    return memory;
}

bool scratch_unmap(void *memory)
{
    struct mapping *_Atomic *link = &mappings;

    /* That spares nearly all other memory the search. */
    if (!memory || (size_t)memory % PAGE != 0)
        return false;
    while (*link && (*link)->memory != memory)
        link = &(*link)->next;
    struct mapping *found = *link;

    if (!found)
        return false;
    *link = found->next;
    munmap(found->memory, found->size);
    free(found);
    return true;
}
