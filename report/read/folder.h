/* report/read/folder.h: the reports of all processes of one run. */
#pragma once

#include "report/read/run.h"

struct folder {
    const char *path;
    struct run *runs; /* of the processes that used a GPU, by rank, device and start */
    uint32_t run_count;
    char **paths; /* what the runs borrow */
    uint32_t path_count;
    const char *skipped; /* a file named like a report that is none, or NULL */
};

bool is_folder(const char *path);

/* As run_read. Either way the folder is then given to folder_free. */
char *folder_read(const char *path, struct folder *folder);
void folder_free(struct folder *folder);
