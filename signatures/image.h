/* signatures/image.h: the way in. An image is what a program hands the driver to load: a fatbin, a
 * cubin or PTX. It is only read when a kernel of it is asked about, and may be damaged.
 *
 * Calls must not overlap. `sm` is the GPU's: 86 for compute capability 8.6. */
#pragma once

#include "signatures/disk_cache.h"

enum { IMAGE_HEAD_BYTES = 64 };

struct image {
    struct bytes bytes;   /* borrowed */
    unsigned keyed_sm;    /* starts as 0 */
    struct cache_key key; /* of the code that `keyed_sm` needs */
};

/* The fatbin that the runtime's wrapper points at; NULL if `head` is no wrapper. */
const void *image_unwrap(struct bytes head);

/* Loading gives no length. This is the size as far as the first bytes tell: while it is more than
 * was given, ask again with as many of those as can be read. 0 if it is no image. */
uint64_t image_size(struct bytes head);

/* For free(); NULL if there is no PTX of this kernel that can be followed. `cache_folder` may be
 * NULL. */
struct signature *image_signature(struct image *image, unsigned sm, const char *symbol,
                                  const char *cache_folder);

/* The parameters that the cubin gives, for free(); NULL if it gives none. */
struct parameter *image_layout(const struct image *image, unsigned sm, const char *symbol,
                               uint32_t *count);

/* The PTX that was last unpacked is kept for the next kernel. This frees it. */
void image_drop_unpacked(void);
