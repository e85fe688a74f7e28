/* report/gate/seal.h: a file that lists the others in its folder with their hashes, so that one
 * which is changed, missing or extra is noticed. Any of them may be compressed, with the suffix
 * that gives. Each problem is for the caller to free. */
#pragma once

#include "manifest/listing.h"
#include "report/json_source.h"

/* Not named *.json, or it would be taken for a damaged report. */
#define RECORDING_SEAL "MANIFEST"

struct seal {
    struct json_source source;
    struct listed_file *files; /* they borrow from the source */
    size_t count;
};

/* Reads the list, and checks that the folder has just those files. Their bytes are checked only
 * `by_bytes`. Either way the seal then goes to seal_close. */
char *seal_open(struct seal *seal, const char *folder, const char *name, bool by_bytes);
void seal_close(struct seal *seal);

/* Gives a problem only if the file cannot be opened; `source` holds any other. Either way `path` is
 * for the caller to free, and the source goes to json_source_free. */
char *seal_read_json(const char *folder, const char *listed, struct json_source *source,
                     char **path);

char *seal_write(const char *folder, const char *name, const struct listed_file *files,
                 size_t count);

/* For a folder of reports and values. One without a seal passes the check. */
char *seal_recording(const char *folder);
char *seal_check_recording(const char *folder);
