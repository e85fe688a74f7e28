/* tests/standin/driver/backing.h: the host memory behind an allocation. It starts as junk that
 * depends on the seed, and a page costs nothing until it is written. Safe from any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct backing {
    char *bytes;
    uint64_t size;
    bool on_device; /* counts against the device's capacity */
    unsigned references;
};

/* Returns one reference, or NULL if there is no room. */
struct backing *backing_create(uint64_t size, bool on_device);
struct backing *backing_retain(struct backing *backing);
void backing_release(struct backing *backing);

uint64_t backing_device_bytes_used(void);

/* Between these calls nothing is unmapped, since running work holds host pointers. */
void backings_hold(void);
void backings_let_go(void);
