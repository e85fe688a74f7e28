#include "counters.h"

#include "support.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

struct counters counters;

static ARRAY(struct kernel_counters *) kernels;

struct kernel_counters *counters_for_kernel(const char *name)
{
    for (size_t i = 0; i < kernels.count; i++)
        if (strcmp(kernels.items[i]->name, name) == 0)
            return kernels.items[i];

    size_t name_size = strlen(name) + 1;
    struct kernel_counters *kernel = allocate(sizeof(*kernel) + name_size);

    memcpy(kernel->name, name, name_size);
    ARRAY_PUSH(kernels, kernel);
    return kernel;
}

static void write_total(FILE *file, const char *name, uint64_t value)
{
    (void)fprintf(file, "  \"%s\": %" PRIu64 ",\n", name, value);
}

/* A PTX identifier holds nothing that JSON must escape. */
static void write_kernels(FILE *file)
{
    const char *separator = "";

    for (size_t i = 0; i < kernels.count; i++) {
        const struct kernel_counters *kernel = kernels.items[i];

        if (!kernel->launches)
            continue;
        (void)fprintf(file,
                      "%s\n    \"%s\": {\"launches\": %" PRIu64 ", \"bytes_read\": %" PRIu64
                      ", \"bytes_written\": %" PRIu64 "}",
                      separator, kernel->name, kernel->launches, kernel->bytes_read,
                      kernel->bytes_written);
        separator = ",";
    }
}

void counters_write(const char *path)
{
    FILE *file = fopen(path, "we");

    if (!file)
        stop("cannot write STANDIN_COUNTERS to %s: %s", path, strerror(errno));
    (void)fputs("{\n", file);
    write_total(file, "launches", counters.launches);
    write_total(file, "copies", counters.copies);
    write_total(file, "memsets", counters.memsets);
    write_total(file, "graph_launches", counters.graph_launches);
    write_total(file, "nodes_run", counters.nodes_run);
    write_total(file, "synchronisations", counters.synchronisations);
    write_total(file, "module_loads", counters.module_loads);
    (void)fputs("  \"kernels\": {", file);
    write_kernels(file);
    (void)fputs("\n  }\n}\n", file);
    if (fclose(file) != 0)
        stop("cannot write STANDIN_COUNTERS to %s: %s", path, strerror(errno));
}
