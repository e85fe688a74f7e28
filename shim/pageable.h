/* shim/pageable.h: whether ordinary host memory has been given up. Nothing announces that, so this
 * goes by traces that only dead memory has, and misses memory that is in use again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "report/release.h"

struct pageable {
    uint64_t address;
    uint64_t first_words[2];
    uintptr_t frame_top; /* of the function whose variable it is, or 0 */
    uintptr_t return_address;
    const void *thread;
};

/* For a buffer that is alive. A variable is known as such only on its own thread. */
struct pageable pageable_look(uint64_t address);

bool pageable_is_dead(const struct pageable *buffer, enum release_kind *how);
