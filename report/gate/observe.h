/* report/gate/observe.h: holds a case's trial in a process of its own, so that not even a crash in
 * judging it ends the night. */
#pragma once

#include "report/gate/suite.h"

/* An object for the caller to delete, with those that apply of: the `verdict`, its `text` and its
 * `summary`; a `failure`, with the `output` of the command; and a `doubt`. `keep` seals the
 * recordings. It is NULL after an interruption, which the caller must have deferred. */
cJSON *observe(const struct suite_case *each, const char *folder, bool keep, const char *label);
