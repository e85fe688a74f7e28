/* report/hazard/host_buffer.c: the host's end of a copy node is dead. */
#include "report/hazard/rules.h"
#include "report/hazard/words.h"
#include "report/read/alloc.h"

static char *describe(const struct run *run, const struct site *site, const struct release *release)
{
    const char *way = site->op.kind == OP_UPLOAD ? "from" : "to";

    if (release->kind == RELEASE_PINNED)
        return must_format("It copies %s pinned host memory that was freed or unregistered %s.",
                           way, release_words(run, release).text);
    return must_format("It copies %s %s. A graph keeps the address, not the data.", way,
                       release->kind == RELEASE_STACK ? "a variable of a function that has returned"
                       : release->kind == RELEASE_HEAP ? "host memory that has been freed"
                                                       : "host memory that is no longer mapped");
}

void find_dead_host_buffers(struct survey *survey)
{
    const struct run *run = survey->run;

    for (uint32_t i = 0; i < run->site_count; i++) {
        const struct site *site = run->sites[i];
        const struct release *release = release_of_need(&run->releases, site->need);

        if (!release || site->op.kind == OP_KERNEL)
            continue;
        struct graph_hazard *hazard =
            hazard_expose(survey, (struct exposure){HAZARD_HOST_BUFFER, release, site->graph - 1,
                                                    site, NULL, NULL});

        if (!hazard)
            continue;
        if (site->op.kind == OP_UPLOAD && site->op.region_count)
            hazard->bytes = region_span(&site->op.regions[0]);
        hazard_explain(hazard, describe(run, site, release),
                       "Use a pinned buffer that lives as long as the graph, or keep the data on "
                       "the device.");
    }
}
