/* tests/standin/ptx/image.h: finds the PTX in a fatbin, a cubin or plain text, under a driver's
 * rules for which code a GPU may run. Selecting is cheap; only reading decompresses. */
#pragma once

#include "ptx.h"

enum image_compression { IMAGE_PLAIN, IMAGE_LZ4, IMAGE_ZSTD };

struct image_payload {
    const void *bytes;
    size_t size;
    size_t unpacked_size;
    enum image_compression compression;
    bool is_cubin;
    /* A real driver would run machine code here, so its PTX version limit does not apply. */
    bool has_machine_code;
    bool is_bare_ptx;
};

/* The payload points into `image`. */
enum ptx_status image_select(const void *image, const struct ptx_device *device,
                             struct image_payload *out);
/* The caller frees the text. */
enum ptx_status image_read_ptx(const struct image_payload *payload, char **out);
