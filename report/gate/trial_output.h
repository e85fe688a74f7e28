/* report/gate/trial_output.h: a trial's verdict, with what only a replay without probes showed. The
 * trial must have a verdict. */
#pragma once

#include <cJSON.h>

#include "report/gate/trial.h"

/* What `phasediff --json` prints, for the caller to delete. */
cJSON *trial_json(const struct trial *trial);

/* For the caller to free. */
char *trial_text(const struct trial *trial);
