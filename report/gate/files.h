/* report/gate/files.h: small chores with files and folders. Every text that is given back is for
 * the caller to free. One that is a problem is NULL if there is none. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

char *absolute_path(const char *path);

/* As realpath, with the parts that do not exist left as they are. */
char *resolve_path(const char *path);

/* "." for a bare name. */
char *parent_folder(const char *path);

/* Whether `path`, which need not exist, is `folder` or lies below it once links are followed. */
bool lies_within(const char *path, const char *folder);

/* These give a problem. The first also makes missing parents. */
char *make_folder(const char *path);
char *make_scratch_folder(char **path);

/* A new file, which is on the disk when this returns. */
char *write_new_file(const char *path, const char *text);

/* Follows no link. */
void remove_tree(const char *path);

/* With a NUL after it; NULL if it cannot be read. */
char *read_whole_file(const char *path, size_t *size);

/* The last few lines of a log, as they are; empty if it cannot be read. */
char *read_last_lines(const char *path);
