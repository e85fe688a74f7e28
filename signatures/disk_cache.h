/* signatures/disk_cache.h: signatures kept between runs, a file for each. Any number of processes
 * may share the folder. A file that is missing, damaged or cannot be written is only a miss. */
#pragma once

#include "signatures/signature.h"

struct cache_key {
    uint64_t low;
    uint64_t high;
};

/* Extends `key`, which starts as zeros, by more content. */
struct cache_key cache_key_add(struct cache_key key, const void *data, size_t size);

/* The user's folder for it, for free(); NULL if there is none. It need not exist. */
char *disk_cache_folder(void);

struct signature *disk_cache_read(const char *folder, struct cache_key key);
void disk_cache_write(const char *folder, struct cache_key key, const struct signature *signature);
