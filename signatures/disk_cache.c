#include "signatures/disk_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "kernels/dtype.h"
#include "signatures/source_hash.h"

/* A file is a checksum and a struct signature. The checksum covers the key too, and the key covers
 * the sources of this folder, so that no build reads what another concluded. */
static struct cache_key checksum(struct cache_key key, const struct signature *signature)
{
    return cache_key_add(key, signature, signature_bytes(signature->word_count));
}

struct cache_key cache_key_add(struct cache_key key, const void *data, size_t size)
{
    XXH128_hash_t content = XXH3_128bits(data, size);
    uint64_t parts[] = {key.low, key.high, content.low64, content.high64, SIGNATURES_SOURCE_HASH};
    XXH128_hash_t sum = XXH3_128bits(parts, sizeof parts);

    return (struct cache_key){sum.low64, sum.high64};
}

char *disk_cache_folder(void)
{
    const char *cache = secure_getenv("XDG_CACHE_HOME");
    bool has_cache = cache && cache[0] == '/';
    const char *root = has_cache ? cache : secure_getenv("HOME");
    char *folder;

    if (!root || root[0] != '/' ||
        asprintf(&folder, "%s%s/phaseshim/signatures", root, has_cache ? "" : "/.cache") < 0)
        return NULL;
    return folder;
}

static bool name_file(char path[PATH_MAX], const char *folder, struct cache_key key,
                      const char *suffix)
{
    return snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 "%s", folder, key.high, key.low,
                    suffix) < PATH_MAX;
}

static bool is_sound(const struct signature *signature, size_t size, struct cache_key key,
                     struct cache_key stored)
{
    if (size != signature_bytes(signature->word_count) ||
        signature->source >= SIGNATURE_SOURCE_COUNT)
        return false;
    for (uint32_t i = 0; i < signature->word_count; i++)
        if (signature->words[i].use.dtype >= DTYPE_COUNT)
            return false;

    struct cache_key sum = checksum(key, signature);

    return sum.low == stored.low && sum.high == stored.high;
}

static struct signature *read_file(int file, struct cache_key key)
{
    struct cache_key stored;
    struct stat status;

    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
        (size_t)status.st_size < sizeof stored + signature_bytes(0) ||
        (size_t)status.st_size > sizeof stored + signature_bytes(MAX_ARGUMENT_BYTES))
        return NULL;

    size_t size = (size_t)status.st_size - sizeof stored;
    struct signature *signature = calloc(1, size);
    struct iovec parts[] = {{&stored, sizeof stored}, {signature, size}};

    if (signature && readv(file, parts, 2) == status.st_size &&
        is_sound(signature, size, key, stored))
        return signature;
    free(signature);
    return NULL;
}

struct signature *disk_cache_read(const char *folder, struct cache_key key)
{
    char path[PATH_MAX];
    int file =
        name_file(path, folder, key, "") ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;

    if (file < 0)
        return NULL;

    struct signature *signature = read_file(file, key);

    close(file);
    return signature;
}

static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

static int create_temporary(char path[PATH_MAX], const char *folder, struct cache_key key)
{
    int file = name_file(path, folder, key, ".XXXXXX") ? mkostemp(path, O_CLOEXEC) : -1;

    if (file < 0 && errno == ENOENT && name_file(path, folder, key, ".XXXXXX")) {
        make_parents(path);
        file = mkostemp(path, O_CLOEXEC);
    }
    return file;
}

void disk_cache_write(const char *folder, struct cache_key key, const struct signature *signature)
{
    struct cache_key sum = checksum(key, signature);
    struct iovec parts[] = {{&sum, sizeof sum},
                            {(void *)signature, signature_bytes(signature->word_count)}};
    size_t size = parts[0].iov_len + parts[1].iov_len;
    char temporary[PATH_MAX];
    char path[PATH_MAX];
    struct rlimit limit;

    /* A write past this limit would kill the program. */
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size)
        return;

    int file = create_temporary(temporary, folder, key);

    if (file < 0)
        return;

    bool written = writev(file, parts, 2) == (ssize_t)size;

    if (close(file) != 0 || !written || !name_file(path, folder, key, "") ||
        rename(temporary, path) != 0)
        unlink(temporary);
}
