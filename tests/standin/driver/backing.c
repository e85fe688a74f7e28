#include "backing.h"

#include "device.h"
#include "support.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define JUNK_BYTES (4 * MIB)
#define LARGEST_HOST_BACKING (64 * GIB)
#define TRAILER_MAGIC 0x6e69646e617473

/* Follows the bytes in a shared file. */
struct trailer {
    uint64_t magic;
    int64_t slot;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t device_bytes_used[MAX_DEVICES];
static unsigned holders;
static ARRAY(struct backing *) released;

static int create_junk_file(void)
{
    int file = memfd_create("standin-junk", MFD_CLOEXEC);

    if (file < 0 || ftruncate(file, JUNK_BYTES) != 0)
        stop("cannot create the file behind device memory");

    uint64_t *words = mmap(NULL, JUNK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (words == MAP_FAILED)
        stop("cannot map the file behind device memory");
    for (size_t i = 0; i < JUNK_BYTES / sizeof(*words); i++)
        words[i] = seeded_hash(i);
    munmap(words, JUNK_BYTES);
    return file;
}

/* Tiles the range with private copies of one file of junk. */
static char *map_junk(uint64_t size)
{
    static int junk_file = -1;
    char *bytes = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (bytes == MAP_FAILED)
        return NULL;
    if (junk_file < 0)
        junk_file = create_junk_file();
    for (uint64_t offset = 0; offset < size; offset += JUNK_BYTES) {
        if (mmap(bytes + offset, smaller(size - offset, JUNK_BYTES), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, junk_file, 0) == MAP_FAILED) {
            munmap(bytes, size);
            return NULL;
        }
    }
    return bytes;
}

struct backing *backing_create(uint64_t size, int device)
{
    bool on_device = device != NO_DEVICE;
    struct backing *backing = NULL;

    pthread_mutex_lock(&lock);
    uint64_t room =
        on_device ? DEVICE_MEMORY_BYTES - device_bytes_used[device] : LARGEST_HOST_BACKING;
    char *bytes = size <= room ? map_junk(size) : NULL;
    if (bytes) {
        backing = allocate(sizeof(*backing));
        *backing = (struct backing){bytes, size, device, -1, 1};
        if (on_device)
            device_bytes_used[device] += size;
    }
    pthread_mutex_unlock(&lock);
    return backing;
}

static bool write_all(int file, const char *bytes, size_t size)
{
    for (ssize_t written; size; size -= written, bytes += written)
        if ((written = write(file, bytes, size)) <= 0)
            return false;
    return true;
}

bool backing_share(struct backing *backing, int slot)
{
    const struct trailer trailer = {TRAILER_MAGIC, slot};

    if (backing->file >= 0)
        return true;

    int file = memfd_create("standin-shared", MFD_CLOEXEC);
    if (file < 0)
        return false;
    if (!write_all(file, backing->bytes, backing->size) ||
        !write_all(file, (const char *)&trailer, sizeof(trailer)) ||
        mmap(backing->bytes, backing->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
             0) == MAP_FAILED) {
        close(file);
        return false;
    }
    backing->file = file;
    return true;
}

struct backing *backing_import(int file, int *slot)
{
    struct trailer trailer;
    struct stat status;

    if (fstat(file, &status) != 0 || status.st_size <= (off_t)sizeof(trailer))
        return NULL;

    uint64_t size = status.st_size - sizeof(trailer);
    if (pread(file, &trailer, sizeof(trailer), (off_t)size) != sizeof(trailer) ||
        trailer.magic != TRAILER_MAGIC)
        return NULL;

    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED)
        return NULL;

    struct backing *backing = allocate(sizeof(*backing));
    *backing = (struct backing){bytes, size, NO_DEVICE, fcntl(file, F_DUPFD_CLOEXEC, 0), 1};
    *slot = (int)trailer.slot;
    return backing;
}

struct backing *backing_retain(struct backing *backing)
{
    pthread_mutex_lock(&lock);
    backing->references++;
    pthread_mutex_unlock(&lock);
    return backing;
}

static void unmap_released(void)
{
    while (!holders && released.count) {
        struct backing *backing = released.items[--released.count];

        munmap(backing->bytes, backing->size);
        free(backing);
    }
}

void backing_release(struct backing *backing)
{
    pthread_mutex_lock(&lock);
    if (--backing->references == 0) {
        if (backing->device != NO_DEVICE)
            device_bytes_used[backing->device] -= backing->size;
        if (backing->file >= 0)
            close(backing->file);
        ARRAY_PUSH(released, backing);
        unmap_released();
    }
    pthread_mutex_unlock(&lock);
}

uint64_t backing_device_bytes_used(int device)
{
    pthread_mutex_lock(&lock);
    uint64_t used = device_bytes_used[device];
    pthread_mutex_unlock(&lock);
    return used;
}

void backings_hold(void)
{
    pthread_mutex_lock(&lock);
    holders++;
    pthread_mutex_unlock(&lock);
}

void backings_let_go(void)
{
    pthread_mutex_lock(&lock);
    holders--;
    unmap_released();
    pthread_mutex_unlock(&lock);
}
