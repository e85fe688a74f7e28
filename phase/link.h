/* phase/link.h: how the library that programs call reaches the shim, where that is preloaded. */
#pragma once

#include "phase/monitor.h"

#define LINK_ENTRY "phaseshim_link"

struct shim_link {
    /* The driver's own entries, so that a checker's work is no operation in the report. */
    void *(*find)(const char *name);

    /* The shim's monitor, which also writes the report. */
    void (*add)(struct machine *machine);
    void (*remove)(struct machine *machine);
    void (*poll)(const struct monitor_sink *none);

    void (*note_armed)(const struct machine *machine);
    /* After an update outside a capture. Like `add`, it needs the checker's context current. */
    void (*follow_update)(const struct machine *machine, void *stream);
    struct moment (*now)(void);
};

/* NULL unless the shim is recording, and is of this version. */
typedef const struct shim_link *link_entry(const char *version);
