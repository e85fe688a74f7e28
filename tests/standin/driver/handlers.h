/* tests/standin/driver/handlers.h: declares on_<export> for each row of entries.def.
 *
 * A handler runs once its row's needs are met. It holds the API lock, unless it needs nothing. */
#pragma once

#include <cuda.h>

#define ENTRY(name, suffix, version, needs, ...) CUresult on_##name##suffix(__VA_ARGS__);
#define STREAM_ENTRY(name, suffix, version, twin, twin_version, needs, ...)                        \
    CUresult on_##name##suffix(__VA_ARGS__);
#define BARE_ENTRY(name, suffix, version, needs) CUresult on_##name##suffix(void);
#define STUB(name, suffix, version)
#include "entries.def"
