/* shim/lifetimes.h: memory coming and going, in the shim's table and in the report.
 * Call without the recorder's lock. */
#pragma once

#include "shim/memory.h"

void lifetime_begin(struct range range, enum memory_kind kind, struct place place);

/* Before the driver is asked: hides the range from new probes, and waits for the queued ones that
 * read it. Those on `ordered_stream`, if it is not NULL, run before the release anyway. */
void lifetime_begin_release(struct range range, CUstream ordered_stream);

/* The same for the allocation that starts at `address`. Returns it, with size 0 if none does. */
struct range lifetime_begin_free(uint64_t address, CUstream ordered_stream);

/* Settles either by the driver's answer, which it returns. */
CUresult lifetime_end_release(struct range range, CUresult result);
