#include "report/picture/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "report/read/alloc.h"
#include "report/read/private_file.h"
#include "report/read/values_place.h"
#include "report/records.h"
#include "report/text_form.h"
#include "report/unpacker.h"
#include "report/values_format.h"

static char *last_error(void)
{
    return must_format("%s", strerror(errno));
}

static char *folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? must_format("%.*s", (int)(slash - path + 1), path) : must_format("./");
}

/* With links followed, as far as it exists. */
static char *resolve(const char *path)
{
    char *resolved = realpath(path, NULL);

    if (resolved)
        return resolved;
    const char *slash = strrchr(path, '/');
    char *folder = folder_of(path);
    char *real_folder = realpath(folder, NULL);

    resolved = real_folder ? must_format("%s/%s", real_folder, slash ? slash + 1 : path)
                           : must_format("%s", path);
    free(real_folder);
    free(folder);
    return resolved;
}

bool destinations_clash(const char *a, const char *b)
{
    char *first = resolve(a);
    char *second = resolve(b);
    bool same = strcmp(first, second) == 0 && !is_stream(a);

    free(first);
    free(second);
    return same;
}

static bool is_part_of(const char *path, const char *report)
{
    if (!report)
        return false;
    char *values = values_find(report);
    bool is_part = destinations_clash(path, report) || destinations_clash(path, values);

    free(values);
    return is_part;
}

/* This finds the reports in a folder, and one that was taken for the option's value because the
 * name of the output was forgotten. */
static bool holds_recording(const char *path)
{
    char start[64] = {0};
    struct unpacker *file = unpacker_open(open(path, O_RDONLY | O_CLOEXEC));

    if (!file)
        return false;
    size_t size = unpacker_read(file, start, sizeof start - 1);

    unpacker_close(file);
    return size && (strncmp(start, VALUES_MAGIC, strlen(VALUES_MAGIC)) == 0 ||
                    (start[strspn(start, BYTE_ORDER_MARK WHITESPACE)] == '{' &&
                     strstr(start, "\"" REPORT_FORMAT "\"")));
}

char *destination_refuse(const char *path, const char *eager, const char *replay)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;

    if (exists && S_ISDIR(status.st_mode))
        return must_format("it is a folder; name a file");
    if (!exists && errno != ENOENT)
        return last_error();
    if (is_stream(path))
        return NULL;
    if (is_part_of(path, eager) || is_part_of(path, replay) || (exists && holds_recording(path)))
        return must_format("that would overwrite a recording; name another file");
    if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
        return must_format(IS_A_LINK);
    if (exists && access(path, W_OK) != 0)
        return last_error();

    char *resolved = resolve(path);
    char *folder = folder_of(resolved);
    char *reason = access(folder, W_OK | X_OK) == 0 ? NULL
                   : errno == ENOENT                ? must_format("its folder does not exist")
                                                    : last_error();

    free(folder);
    free(resolved);
    return reason;
}

static void forget(struct destination *destination)
{
    free(destination->path);
    free(destination->draft);
    *destination = (struct destination){0};
}

char *destination_open(struct destination *destination, const char *path)
{
    *destination = (struct destination){0};
    if (is_stream(path)) {
        /* The verdict goes first, and is not cut off, where both go to one place. */
        fflush(stdout);
        destination->stream = fopen(path, "ae");
        return destination->stream ? NULL : last_error();
    }
    destination->path = must_format("%s", path);
    char *folder = folder_of(destination->path);

    destination->draft =
        must_format("%s.phasediff-%08x%08x", folder, (unsigned)getpid(), (unsigned)time(NULL));
    free(folder);
    int fd = open(destination->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);

    destination->stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (destination->stream)
        return NULL;
    char *reason = last_error();

    forget(destination);
    return reason;
}

char *destination_close(struct destination *destination)
{
    char *reason =
        fflush(destination->stream) != 0 || ferror(destination->stream) ? last_error() : NULL;

    if (fclose(destination->stream) != 0 && !reason)
        reason = last_error();
    if (!reason && destination->draft && rename(destination->draft, destination->path) != 0)
        reason = last_error();
    if (reason && destination->draft)
        unlink(destination->draft);
    forget(destination);
    return reason;
}
