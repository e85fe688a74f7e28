/* report/gate/reports.h: a look at the files that a recording writes, without reading them through.
 * `output` is a report or a folder of them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether a process has work that its report does not hold yet. */
bool reports_are_busy(const char *output);

/* Changes whenever a report is written anew. It is 0 if there is none. */
uint64_t reports_fingerprint(const char *output);

/* Makes the folder, or empties it of an earlier recording, which must not pass for the next.
 * Anything else in it is a problem, for the caller to free. */
char *reports_clear(const char *folder);
