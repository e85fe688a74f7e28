/* report/input_limits.h: the most that the readers take. docs/promises.md lists these. */
#pragma once

enum {
    MAX_JSON_DEPTH = 64,
    MAX_RECORD_MIB = 8, /* also for all of a report's header */
    MAX_OPS = 1 << 30,

    /* A rules file, a suite, a manifest or one case of a baseline. */
    MAX_SOURCE_MIB = 4,
    MAX_SOURCE_ITEMS = 10000, /* in one list or object */
    MAX_CASES = 2000,
    MAX_VARIABLES = 200, /* in one "env" */

    /* Any compressed file may unpack to the first, and so many times its size more. */
    FREELY_UNPACKED_MIB = 64,
    MAX_UNPACKING_RATIO = 2000,
};
