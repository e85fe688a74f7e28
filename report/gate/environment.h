/* report/gate/environment.h: what a run's reports say of its driver, GPUs, libraries and settings.
 */
#pragma once

#include <cJSON.h>

#include "report/read/folder.h"

/* An object of texts, for the caller to delete. Where processes differ, a text lists them all. */
cJSON *environment_of(const struct folder *folder);
