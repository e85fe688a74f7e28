#include "report/picture/pictures.h"

#include <stdlib.h>

#include "report/picture/destination.h"
#include "report/picture/page.h"
#include "report/picture/results.h"
#include "report/picture/timeline.h"
#include "report/read/alloc.h"

enum { FORMAT_COUNT = 3 };

struct format {
    const char *option;
    const char *path;
    void (*write)(struct story story, FILE *out);
};

static void list_formats(const struct pictures *pictures, struct format *formats)
{
    formats[0] = (struct format){"--html", pictures->html, page_write};
    formats[1] = (struct format){"--perfetto", pictures->perfetto, timeline_write};
    formats[2] = (struct format){"--junit", pictures->junit, results_write};
}

/* Takes over `reason`. */
static char *complaint(const struct format *format, char *reason)
{
    char *text = must_format("%s cannot write %s: %s", format->option, format->path, reason);

    free(reason);
    return text;
}

char *pictures_refuse(const struct pictures *pictures, const char *eager, const char *replay)
{
    struct format formats[FORMAT_COUNT];

    list_formats(pictures, formats);
    for (const struct format *format = formats; format < formats + FORMAT_COUNT; format++) {
        if (!format->path)
            continue;
        char *reason = destination_refuse(format->path, eager, replay);

        for (const struct format *other = formats; !reason && other < format; other++)
            if (other->path && destinations_clash(other->path, format->path))
                reason = must_format("%s writes there too; give each its own file", other->option);
        if (reason)
            return complaint(format, reason);
    }
    return NULL;
}

char *pictures_write(const struct pictures *pictures, struct story story)
{
    struct format formats[FORMAT_COUNT];
    char *problem = NULL;

    list_formats(pictures, formats);
    for (const struct format *format = formats; format < formats + FORMAT_COUNT; format++) {
        struct destination destination;

        if (!format->path)
            continue;
        char *reason = destination_open(&destination, format->path);

        if (!reason) {
            format->write(story, destination.stream);
            reason = destination_close(&destination);
        }
        if (reason && !problem)
            problem = complaint(format, reason);
        else
            free(reason);
    }
    return problem;
}

void pictures_write_problem(const struct pictures *pictures, const char *problem)
{
    struct destination destination;

    if (!pictures->junit)
        return;
    char *reason = destination_open(&destination, pictures->junit);

    if (!reason) {
        results_write_problem("comparison", problem, destination.stream);
        reason = destination_close(&destination);
    }
    /* The caller is failing already, with the cause that matters. */
    free(reason);
}
