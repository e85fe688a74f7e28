/* shim/graph/bracket.h: the kernels that the shim launches just before and after a graph. Each
 * function gives false if a launch failed, which stops the recording. */
#pragma once

#include "shim/entry.h"
#include "shim/graph/shadow.h"

struct bracket {
    const struct shadow *shadow;
    struct queue_entry *entry; /* it has a plan only if it got a frame */
    struct moment moment;
    struct probe_asserts asserts; /* on the launch itself */
    bool runs_probed_exec;
};

/* Asserts that no node will make are made here, ahead of the launch and in the outline's order. */
bool bracket_open(const struct bracket *bracket);
bool bracket_close(const struct bracket *bracket);

/* After the driver has refused the launch. */
void bracket_undo(const struct bracket *bracket);
