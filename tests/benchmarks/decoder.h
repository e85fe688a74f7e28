/* What the decoder's kernels and its host agree on. */
#pragma once

enum {
    HEAD = 128,
    GROUP = 4, /* queries to a head of the cache */
    MAX_BATCH = 32,
    PROJECT_THREADS = 256,
};
