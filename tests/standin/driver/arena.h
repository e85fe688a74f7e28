/* tests/standin/driver/arena.h: hands out device addresses. They lie in one inaccessible mapping,
 * so a host program that reads one crashes. A released range is reused at once, and ranges never
 * touch, so an overrun lands in no allocation. Safe from any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct claim {
    uint64_t base;
    uint64_t size;
    bool is_reservation; /* made by cuMemAddressReserve */
};

/* Returns the base, or 0 if there is no room. */
uint64_t arena_claim(uint64_t size, uint64_t alignment, bool is_reservation);
void arena_release(uint64_t base);

bool arena_find(uint64_t address, struct claim *out);
/* Whether this is a device address at all, claimed or not. */
bool arena_contains(uint64_t address);
