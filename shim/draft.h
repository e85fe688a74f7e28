/* shim/draft.h: records are written in order, so an operation that hangs holds up all behind it. A
 * draft puts those in the file as they stand, in case the process is killed first. The records
 * proper later take its place. For the drain thread. */
#pragma once

#include "shim/entry.h"

/* Of `count` queued entries. Does nothing if the last draft still says the same. Returns whether it
 * holds work that has finished. */
bool draft_write(const struct queue_entry *oldest, uint64_t count, struct report_writer *writer);

/* For when the queue is empty, since its last entries may have come to nothing. */
void draft_withdraw(struct report_writer *writer);
