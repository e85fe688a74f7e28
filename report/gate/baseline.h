/* report/gate/baseline.h: the folder that holds the accepted summary of each case. In memory it is
 * an object with a member for each case. Each problem is for the caller to free. */
#pragma once

#include <cJSON.h>

/* A folder that is absent or empty has no cases. The caller deletes `cases` either way. */
char *baseline_read(const char *folder, cJSON **cases);

/* Replaces the folder as a whole, or else leaves it as it was. */
char *baseline_write(const char *folder, const cJSON *cases);
