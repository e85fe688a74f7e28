/* manifest/listing.h: checks a folder against a list of its files and their hashes. The folder
 * itself may be reached through links, but nothing below it may be one.
 *
 * A problem is a phrase that starts with the file's path as listed, such as "a/b.json is missing".
 * That path may hold control characters. Nothing here exits or prints, so the shim can use it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { LISTING_PROBLEM_SIZE = 500 };

struct listed_file {
    const char *path;   /* relative to the folder */
    const char *sha256; /* NULL if the caller checks the content itself */
};

struct listing {
    const char *folder;
    const struct listed_file *files;
    size_t count;
    const char *own_name; /* the file in the folder that holds the list, or NULL */
};

/* Why a list may not name this path, as in "is absolute"; NULL if it may. */
const char *listing_refuse_path(const char *path);

/* A descriptor for reading, or -1. */
int listing_open(const char *folder, const char *path, char problem[LISTING_PROBLEM_SIZE]);

/* The file's bytes and a NUL, for the caller to free, if they have the hash. Else NULL. Checking
 * and then opening a file would leave time for it to change. */
char *listing_read(const char *folder, struct listed_file file, size_t *size,
                   char problem[LISTING_PROBLEM_SIZE]);

/* Tells `complain` of each file that is refused, changed, missing or extra, and counts them. */
size_t listing_check(const struct listing *listing,
                     void (*complain)(void *listener, const char *problem), void *listener);
