/* shim/marks.h: the preload's record of a program's ranges and of its requests to arm. Using it
 * starts no recording. */
#pragma once

#include "cupti/ranges.h"

#define MARKS_ENTRY "phaseshim_marks"

struct marks {
    /* For the library that programs call. */
    void (*enter_module)(const char *path);
    void (*leave_module)(void);
    void (*arm)(void);

    /* For the core. */
    struct open_ranges *(*ranges)(void);
    bool (*take_arming)(void);
    bool (*hears_signal)(int number);
};

/* NULL if the shim is switched off, or is of another version. */
typedef const struct marks *marks_entry(const char *version);
