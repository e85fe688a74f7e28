/* tests/standin/driver/backing.h: the host memory behind an allocation. It starts as junk that
 * depends on the seed, and a page costs nothing until it is written. Safe from any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { NO_DEVICE = -1 };

struct backing {
    char *bytes;
    uint64_t size;
    int device; /* whose capacity it counts against, or NO_DEVICE */
    int file;   /* through which other processes reach it; -1 until it is shared */
    unsigned references;
};

/* Returns one reference, or NULL if there is no room. */
struct backing *backing_create(uint64_t size, int device);
/* Moves the bytes into `file`, at the same address. Nothing may write to them meanwhile. */
bool backing_share(struct backing *backing, int slot);
/* Maps a shared backing's file, which stays the caller's. NULL if it is any other file. */
struct backing *backing_import(int file, int *slot);
struct backing *backing_retain(struct backing *backing);
void backing_release(struct backing *backing);

uint64_t backing_device_bytes_used(int device);

/* Between these calls nothing is unmapped, since running work holds host pointers. */
void backings_hold(void);
void backings_let_go(void);
