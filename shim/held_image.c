#include "shim/held_image.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "report/records.h"
#include "shim/loaded_objects.h"
#include "signatures/fatbin.h"

enum { PAGE = 4096, MAX_COPIED_BYTES = 512 << 20 };

struct held_image {
    atomic_uint references;
    struct image image;
    bool is_copy;
    bool in_library; /* in a read-only segment, which a dlclose can take away */
    bool closed;
    struct cache_key fingerprint; /* tells it from what a later dlopen puts in its place */
};

static atomic_size_t copied_bytes;
static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;

/* How far the object's read-only segment goes on from `address`; 0 if that is in none. */
static size_t constant_bytes(const struct dl_phdr_info *object, const void *address)
{
    for (unsigned i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)address - (object->dlpi_addr + segment->p_vaddr);

        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
            offset < segment->p_filesz)
            return segment->p_filesz - offset;
    }
    return 0;
}

static int find_constant(struct dl_phdr_info *object, size_t size, void *closure)
{
    struct bytes *bytes = closure;

    (void)size;
    bytes->size = constant_bytes(object, bytes->data);
    return bytes->size != 0;
}

static struct cache_key fingerprint_of(struct bytes image)
{
    return cache_key_add((struct cache_key){0}, image.data, smaller(image.size, PAGE));
}

static struct held_image *create(struct bytes bytes, bool is_copy)
{
    bool affordable =
        !is_copy || atomic_fetch_add(&copied_bytes, bytes.size) + bytes.size <= MAX_COPIED_BYTES;
    struct held_image *held = affordable && bytes.size ? calloc(1, sizeof *held) : NULL;

    if (held) {
        *held = (struct held_image){1, {.bytes = bytes}, .is_copy = is_copy};
    } else if (is_copy) {
        copied_bytes -= bytes.size;
        free((void *)bytes.data);
    }
    return held;
}

/* A damaged image may claim more than is mapped, and the kernel says so without a signal. */
static size_t copy_readable(void *to, const unsigned char *from, size_t size)
{
    size_t attempts[] = {size, smaller(size, PAGE - (uintptr_t)from % PAGE)};

    for (size_t i = 0; i < sizeof attempts / sizeof *attempts; i++) {
        ssize_t got = process_vm_readv(getpid(), &(struct iovec){to, attempts[i]}, 1,
                                       &(struct iovec){(void *)from, attempts[i]}, 1, 0);

        if (got > 0)
            return (size_t)got;
    }
    return 0;
}

static struct bytes copy_head(unsigned char head[IMAGE_HEAD_BYTES], const void *address)
{
    return (struct bytes){head, copy_readable(head, address, IMAGE_HEAD_BYTES)};
}

static struct held_image *copy_image(const unsigned char *address)
{
    unsigned char *copy = NULL;
    size_t size = 0;
    uint64_t wanted = IMAGE_HEAD_BYTES;

    while (wanted > size) {
        unsigned char *grown = wanted <= MAX_COPIED_BYTES ? realloc(copy, wanted) : NULL;
        size_t got = grown ? copy_readable(grown + size, address + size, wanted - size) : 0;

        copy = grown ? grown : copy;
        size += got;
        wanted = got ? image_size((struct bytes){copy, size}) : 0;
    }
    return create((struct bytes){copy, wanted}, true);
}

struct held_image *held_image_from_memory(const void *address, bool preserved)
{
    unsigned char head[IMAGE_HEAD_BYTES];
    const void *wrapped = image_unwrap(copy_head(head, address));
    struct bytes bytes = {wrapped ? wrapped : address, 0};

    if (preserved)
        bytes.size = fatbin_size(copy_head(head, bytes.data));
    if (bytes.size && copy_readable(head, bytes.data + bytes.size - 1, 1))
        return create(bytes, false);
    if (!loaded_objects_visit(find_constant, &bytes))
        return copy_image(bytes.data);

    uint64_t size = image_size(bytes);
    struct held_image *held =
        create((struct bytes){bytes.data, size <= bytes.size ? size : 0}, false);

    if (held) {
        held->in_library = true;
        held->fingerprint = fingerprint_of(held->image.bytes);
    }
    return held;
}

/* Read and not mapped, since a file that is cut short later would raise a signal. */
struct held_image *held_image_from_file(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;

    if (file < 0)
        return NULL;

    bool fits = fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
                status.st_size <= MAX_COPIED_BYTES;
    unsigned char *copy = fits ? malloc((size_t)status.st_size) : NULL;
    bool whole = copy && read(file, copy, (size_t)status.st_size) == status.st_size;

    close(file);
    return create((struct bytes){copy, whole ? (size_t)status.st_size : 0}, true);
}

struct held_image *held_image_hold(struct held_image *held)
{
    if (held)
        held->references++;
    return held;
}

void held_image_release(struct held_image *held)
{
    if (!held || --held->references > 0)
        return;
    if (held->is_copy) {
        copied_bytes -= held->image.bytes.size;
        free((void *)held->image.bytes.data);
    }
    free(held);
}

static void begin_turn(void)
{
    pthread_mutex_lock(&reading);
}

static void end_turn(void)
{
    pthread_mutex_unlock(&reading);
}

struct visit {
    struct held_image *held;
    void (*read)(struct image *, void *);
    void *closure;
};

/* The loader unmaps nothing while it is in this callback. */
static int read_if_there(struct dl_phdr_info *object, size_t size, void *closure)
{
    const struct visit *visit = closure;
    struct bytes bytes = visit->held->image.bytes;

    (void)size;
    if (constant_bytes(object, bytes.data) < bytes.size)
        return 0;

    struct cache_key found = fingerprint_of(bytes);

    if (memcmp(&found, &visit->held->fingerprint, sizeof found) == 0)
        visit->read(&visit->held->image, visit->closure);
    return 1;
}

void held_image_read(struct held_image *held, void (*read)(struct image *, void *), void *closure)
{
    struct visit visit = {held, read, closure};

    begin_turn();
    if (!held->closed && held->in_library)
        loaded_objects_visit(read_if_there, &visit);
    else if (!held->closed)
        read(&held->image, closure);
    end_turn();
}

void held_image_close(struct held_image *held)
{
    begin_turn();
    held->closed = true;
    end_turn();
}
