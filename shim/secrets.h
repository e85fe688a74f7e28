/* shim/secrets.h: finds what looks like a credential in a command line, by its name or its form. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SECRET_MARK "<hidden>"

/* What the words so far say about the next. It starts as zeros. */
struct secret_scan {
    enum { EXPECT_NOTHING, EXPECT_SECRET, EXPECT_MORE_SECRETS } expects;
};

/* Takes a command's words in order. Gives how many of this one's bytes may be recorded; all that
 * follows a secret in its word is left out with it. */
size_t secret_scan_word(struct secret_scan *scan, const char *word);
