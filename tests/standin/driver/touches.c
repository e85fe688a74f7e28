#include "touches.h"

#include "support.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>

/* Only the lowest address is kept of each such stretch. No two allocations share one. */
enum { STRETCH = 256 };

struct touch {
    uint64_t address;
    bool is_write;
};

static int compare(const void *left, const void *right)
{
    const struct touch *a = left;
    const struct touch *b = right;
    uint64_t first = a->address / STRETCH * 2 + a->is_write;
    uint64_t second = b->address / STRETCH * 2 + b->is_write;

    return (first > second) - (first < second);
}

void touches_add(void *touches, uint64_t address, bool is_write)
{
    struct touch touch = {address, is_write};
    struct touch **found = tfind(&touch, touches, compare);

    if (found && address < (*found)->address)
        (*found)->address = address;
    if (!found && !tsearch(memcpy(allocate(sizeof touch), &touch, sizeof touch), touches, compare))
        stop("out of memory");
}

static void print(const void *node, VISIT visit, void *file)
{
    const struct touch *touch = *(struct touch *const *)node;

    if (visit == postorder || visit == leaf)
        fprintf(file, " %c%" PRIx64, touch->is_write ? 'w' : 'r', touch->address);
}

void touches_write(void *tree, const char *path, const char *kernel)
{
    FILE *file = fopen(path, "ae");

    if (!file)
        stop("cannot write STANDIN_TOUCHES, %s", path);
    fputs(kernel, file);
    twalk_r(tree, print, file);
    fputc('\n', file);
    fclose(file);
    tdestroy(tree, free);
}
