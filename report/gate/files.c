#include "report/gate/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/read/alloc.h"
#include "report/read/folder.h"

enum { LAST_LINES = 10, LAST_BYTES = 2000 };

char *absolute_path(const char *path)
{
    char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = must_format("%s%s%s", here ? here : "", here ? "/" : "", path);

    free(here);
    return absolute;
}

char *parent_folder(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? must_format("%.*s", (int)(slash - path) + (slash == path), path)
                 : must_format(".");
}

char *resolve_path(const char *path)
{
    char *real = realpath(path, NULL);

    if (real || strcmp(path, ".") == 0)
        return real ? real : must_format(".");
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    char *parent = parent_folder(path);
    char *above = resolve_path(parent);

    real = must_format("%s%s%s", above, *name ? "/" : "", name);
    free(parent);
    free(above);
    return real;
}

bool lies_within(const char *path, const char *folder)
{
    char *inner = resolve_path(path);
    char *outer = resolve_path(folder);
    size_t length = strlen(outer);
    bool within = strncmp(inner, outer, length) == 0 && (!inner[length] || inner[length] == '/');

    free(inner);
    free(outer);
    return within;
}

char *make_folder(const char *path)
{
    if (is_folder(path))
        return NULL;
    char *parent = parent_folder(path);
    char *problem = strcmp(parent, path) != 0 ? make_folder(parent) : NULL;
    int error = problem || mkdir(path, 0777) == 0 ? 0 : errno;

    if (error && !is_folder(path))
        problem = must_format("cannot make the folder %s: %s", path, strerror(error));
    free(parent);
    return problem;
}

char *make_scratch_folder(char **path)
{
    const char *given = getenv("TMPDIR");
    const char *parent = given && *given ? given : "/tmp";

    *path = must_format("%s/phasediff-XXXXXX", parent);
    if (mkdtemp(*path))
        return NULL;
    char *problem = must_format("cannot make a folder in %s: %s; set TMPDIR, or give --keep",
                                parent, strerror(errno));

    free(*path);
    *path = NULL;
    return problem;
}

char *write_new_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "wxe");
    bool written = file && fputs(text, file) >= 0 && fflush(file) == 0 && fsync(fileno(file)) == 0;
    char *problem = written ? NULL : must_format("cannot write %s: %s", path, strerror(errno));

    if (file)
        fclose(file);
    return problem;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* At most `most` bytes, from the end. */
static char *read_end(const char *path, size_t most, size_t *size)
{
    FILE *file = fopen(path, "re");
    struct stat status;
    char *text = NULL;

    if (file && fstat(fileno(file), &status) == 0) {
        size_t wanted = (size_t)status.st_size < most ? (size_t)status.st_size : most;

        text = must_alloc(wanted + 1, 1);
        *size = fseeko(file, status.st_size - (off_t)wanted, SEEK_SET) == 0
                    ? fread(text, 1, wanted, file)
                    : 0;
    }
    if (file)
        fclose(file);
    return text;
}

char *read_whole_file(const char *path, size_t *size)
{
    return read_end(path, SIZE_MAX, size);
}

char *read_last_lines(const char *path)
{
    size_t size = 0;
    char *text = read_end(path, LAST_BYTES, &size);
    int lines = 0;

    if (!text)
        return must_alloc(1, 1);
    while (size > 0 && text[size - 1] == '\n')
        text[--size] = '\0';
    size_t start = size;

    /* A progress bar redraws its line after a CR. */
    for (; start > 0; start--) {
        if (text[start - 1] == '\r' || !text[start - 1])
            text[start - 1] = text[start] == '\n' || !text[start] ? ' ' : '\n';
        if (text[start - 1] == '\n' && ++lines == LAST_LINES)
            break;
    }
    memmove(text, text + start, size - start + 1);
    return text;
}
