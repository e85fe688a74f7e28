#include "shim/share.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

/* A descriptor's number differs between processes, and its file need not tell two apart: it may be
 * the driver's one device file. What travels with it is its open file description, and so that
 * description's locks. The name is the offset of a read lock on one byte, far beyond any file. */
#define FIRST_NAME (UINT64_C(1) << 62)

uint64_t share_of_bytes(const void *handle, size_t size)
{
    return XXH3_64bits(handle, size) | 1;
}

uint64_t share_of_descriptor(int descriptor)
{
    char line[256];
    uint64_t name = 0;

    snprintf(line, sizeof line, "/proc/self/fdinfo/%d", descriptor);
    FILE *file = fopen(line, "re");

    /* A lock's line ends with its last byte. */
    while (file && name < FIRST_NAME && fgets(line, sizeof line, file))
        if (strstr(line, " OFDLCK "))
            name = strtoull(strrchr(line, ' '), NULL, 10);
    if (file)
        fclose(file);
    return name >= FIRST_NAME ? name : 0;
}

uint64_t share_name_descriptor(int descriptor)
{
    static _Atomic uint64_t names_given;
    uint64_t name = share_of_descriptor(descriptor);
    struct timespec now;

    if (name)
        return name;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t seed[] = {(uint64_t)getpid(), names_given++, (uint64_t)now.tv_sec,
                       (uint64_t)now.tv_nsec};
    name = FIRST_NAME | XXH3_64bits(seed, sizeof seed) >> 3;
    struct flock lock = {.l_type = F_RDLCK, .l_start = (off_t)name, .l_len = 1};

    return fcntl(descriptor, F_OFD_SETLK, &lock) == 0 ? name : 0;
}
