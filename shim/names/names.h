/* shim/names/names.h: what a person calls an operation: the code that issued it, and the ranges
 * that it lies in. A replay runs no host code, so a node is named when it is made. */
#pragma once

#include "report/json.h"
#include "shim/kernel_table.h"
#include "shim/marks.h"

struct trigger;

struct names {
    uint32_t source; /* the ids of records, or 0 */
    uint32_t range;
    bool in_selected_range;
    const struct trigger *opens; /* the rules' transitions on ranges that it is the first of */
};

void names_start(const struct marks *preloads);

/* Of the call that this thread is in. `kernel` may be NULL. Call without the recorder's lock. */
struct names names_of_call(const struct kernel *kernel);

/* Bracket a capture on this thread. A range that was open before it is not the graph's, and still
 * waits for its first operation. */
void names_begin_capture(void);
void names_end_capture(void);

void names_put(cJSON *record, const struct names *names);
