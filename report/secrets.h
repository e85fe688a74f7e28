/* report/secrets.h: finds what looks like a credential in a command line, by its name or its form.
 */
#pragma once

#include "report/json.h"

/* What the words so far say about the next. It starts as zeros. */
struct secret_scan {
    enum { EXPECT_NOTHING, EXPECT_SECRET, EXPECT_MORE_SECRETS } expects;
};

/* As json_text, for a command's words in order, or for a whole script. All that follows a secret in
 * its word is left out with it. */
cJSON *json_without_secret(struct secret_scan *scan, const char *word);
