/* phasediff's comparison of two arrays, for comparing.py to call on NumPy's own. */
#include "report/judge/compare.h"

/* Gives the number of wrong elements, or -1 unless all were compared. */
int64_t count_wrong(const char *dtype, const void *eager, const void *replay, uint64_t count)
{
    struct region region = {.dtype = name_index(dtype_names, DTYPE_COUNT, dtype)};
    struct run run = {.owner_groupings = &(struct grouping){0}};

    region.size = count * dtype_size(region.dtype);
    struct comparison comparison = compare(&(struct question){
        .eager = {&run, &region, {.form = SNAPSHOT_VALUES, .size = region.size, .data = eager}},
        .replay = {&run, &region, {.form = SNAPSHOT_VALUES, .size = region.size, .data = replay}},
        .limit = region.size,
        .circumstances = &(struct circumstances){.other_algorithm = false},
    });

    return comparison.compared == count ? (int64_t)comparison.wrong : -1;
}
