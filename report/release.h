/* report/release.h: the ways in which something that a graph's node needs can end. */
#pragma once

enum release_kind {
    RELEASE_ALLOCATION,
    RELEASE_MAPPING,
    RELEASE_BLOCK, /* of a framework's allocator */
    RELEASE_VARIABLE,
    RELEASE_PINNED, /* these four are the host's end of a copy */
    RELEASE_STACK,
    RELEASE_HEAP,
    RELEASE_PAGES,
    RELEASE_MODULE,
    RELEASE_LIBRARY,
    RELEASE_EVENT,
    RELEASE_KIND_COUNT
};

/* The words that stand for them in a report. */
#define RELEASE_KIND_NAMES                                                                         \
    {                                                                                              \
        "allocation", "mapping", "block", "variable", "pinned", "stack", "heap", "pages",          \
            "module", "library", "event"                                                           \
    }
