/* shim/libraries/deps.c: all of libphaseshim-deps.so. */
#include <cJSON.h>
#include <gelf.h>
#include <lz4.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "shim/libraries/table.h"

#define ADDRESS(name) (void *)(name),

const struct borrowed_table phaseshim_deps = {BORROWED_NAMES, uselocale, cJSON_InitHooks,
                                              BORROWED_FUNCTIONS(ADDRESS)};
