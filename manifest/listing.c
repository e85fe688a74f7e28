#include "manifest/listing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "manifest/sha256.h"

struct check {
    const struct listing *listing;
    void (*complain)(void *listener, const char *problem);
    void *listener;
    size_t complaints;
};

static void describe(char *problem, const char *path, const char *fault)
{
    snprintf(problem, LISTING_PROBLEM_SIZE, "%.300s %s", *path ? path : "\"\"", fault);
}

static void describe_error(char *problem, const char *path, int error)
{
    if (error == ENOENT || error == ENOTDIR)
        describe(problem, path, "is missing");
    else
        snprintf(problem, LISTING_PROBLEM_SIZE, "%.300s cannot be read: %s", path, strerror(error));
}

const char *listing_refuse_path(const char *path)
{
    if (*path == '/')
        return "is absolute, and so leaves its folder";
    if (strlen(path) >= PATH_MAX)
        return "is too long";
    for (size_t length;; path += length + 1) {
        length = strcspn(path, "/");
        if (length == 2 && memcmp(path, "..", 2) == 0)
            return "has \"..\", which may leave its folder";
        /* Or one file would have several names. */
        if (length == 0 || (length == 1 && *path == '.'))
            return "is not a plain relative path";
        if (!path[length])
            return NULL;
    }
}

/* Closes `parent`. A FIFO must not make the open wait, nor a device notice it. */
static int open_part(int parent, const char *name, bool last, const char *path, char *problem)
{
    struct stat status;
    bool found = fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    int fd = -1;

    if (found && S_ISLNK(status.st_mode))
        describe(problem, path,
                 last ? "is a symbolic link, which may leave its folder"
                      : "goes through a symbolic link, which may leave its folder");
    else if (found && last && !S_ISREG(status.st_mode))
        describe(problem, path, "is not a regular file");
    else if (!found || (fd = openat(parent, name,
                                    O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK |
                                        (last ? 0 : O_DIRECTORY))) < 0)
        describe_error(problem, path, errno);
    close(parent);
    return fd;
}

int listing_open(const char *folder, const char *path, char problem[LISTING_PROBLEM_SIZE])
{
    const char *refusal = listing_refuse_path(path);
    char parts[PATH_MAX];

    if (refusal) {
        describe(problem, path, refusal);
        return -1;
    }
    int fd = open(folder, O_RDONLY | O_CLOEXEC | O_DIRECTORY);

    if (fd < 0)
        describe_error(problem, path, errno);
    snprintf(parts, sizeof parts, "%s", path);
    for (char *rest = parts; rest && fd >= 0;) {
        const char *name = strsep(&rest, "/");

        fd = open_part(fd, name, !rest, path, problem);
    }
    return fd;
}

static bool has_listed_hash(struct listed_file file, const char *found, char *problem)
{
    if (!file.sha256 || strcmp(found, file.sha256) == 0)
        return true;
    snprintf(problem, LISTING_PROBLEM_SIZE,
             "%.300s has changed: its SHA-256 is %s, and %.64s is listed", file.path, found,
             file.sha256);
    return false;
}

/* NULL leaves the cause in errno. */
static char *read_whole(int fd, size_t *size)
{
    struct stat status;
    char *bytes = fstat(fd, &status) == 0 ? malloc((size_t)status.st_size + 1) : NULL;

    *size = 0;
    for (ssize_t got; bytes && (got = read(fd, bytes + *size, status.st_size - *size)) != 0;) {
        if (got > 0) {
            *size += (size_t)got;
        } else if (errno != EINTR) {
            free(bytes);
            return NULL;
        }
    }
    if (bytes)
        bytes[*size] = '\0';
    return bytes;
}

char *listing_read(const char *folder, struct listed_file file, size_t *size,
                   char problem[LISTING_PROBLEM_SIZE])
{
    char found[SHA256_HEX_SIZE];
    int fd = listing_open(folder, file.path, problem);

    if (fd < 0)
        return NULL;
    char *bytes = read_whole(fd, size);

    if (bytes)
        sha256_of_bytes(bytes, *size, found);
    else
        describe_error(problem, file.path, errno);
    close(fd);
    if (bytes && has_listed_hash(file, found, problem))
        return bytes;
    free(bytes);
    return NULL;
}

static bool is_as_listed(const char *folder, struct listed_file file, char *problem)
{
    char found[SHA256_HEX_SIZE];
    int fd = listing_open(folder, file.path, problem);

    if (fd < 0)
        return false;
    int error = sha256_of_descriptor(fd, found);

    close(fd);
    if (error)
        describe_error(problem, file.path, -error);
    return !error && has_listed_hash(file, found, problem);
}

static void report(struct check *check, const char *problem)
{
    check->complaints++;
    check->complain(check->listener, problem);
}

/* Also if it should have been a folder, since the files in it have had their complaints. */
static bool is_expected(const struct listing *listing, const char *path)
{
    size_t length = strlen(path);

    for (size_t i = 0; i < listing->count; i++) {
        const char *listed = listing->files[i].path;

        if (strncmp(listed, path, length) == 0 && (!listed[length] || listed[length] == '/'))
            return true;
    }
    return listing->own_name && strcmp(path, listing->own_name) == 0;
}

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* `path` holds a folder below `root`, in `length` bytes, and is used for its children too. */
static void find_extras(struct check *check, int root, char path[PATH_MAX], size_t length)
{
    char problem[LISTING_PROBLEM_SIZE];
    struct dirent **entries = NULL;
    int count = scandirat(root, length ? path : ".", &entries, is_child, alphasort);

    if (count < 0) {
        describe_error(problem, length ? path : check->listing->folder, errno);
        report(check, problem);
    }
    for (int i = 0; i < count; i++) {
        struct stat status;
        size_t end = length + (size_t)snprintf(path + length, PATH_MAX - length, "%s%s",
                                               length ? "/" : "", entries[i]->d_name);

        if (end < PATH_MAX && fstatat(root, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISDIR(status.st_mode)) {
            find_extras(check, root, path, end);
        } else if (!is_expected(check->listing, path)) {
            describe(problem, path, "is extra: the list does not have it");
            report(check, problem);
        }
        free(entries[i]);
    }
    free(entries);
}

size_t listing_check(const struct listing *listing,
                     void (*complain)(void *listener, const char *problem), void *listener)
{
    struct check check = {listing, complain, listener, 0};
    char problem[LISTING_PROBLEM_SIZE];
    char path[PATH_MAX] = "";
    int root = open(listing->folder, O_RDONLY | O_CLOEXEC | O_DIRECTORY);

    if (root < 0) {
        describe_error(problem, listing->folder, errno);
        report(&check, problem);
        return check.complaints;
    }
    for (size_t i = 0; i < listing->count; i++)
        if (!is_as_listed(listing->folder, listing->files[i], problem))
            report(&check, problem);
    find_extras(&check, root, path, 0);
    close(root);
    return check.complaints;
}
