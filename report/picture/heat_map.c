#include "report/picture/heat_map.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "report/picture/column.h"
#include "report/render/elements.h"

enum { MOST_COLUMNS = 256, MOST_ROWS = 128, LONGEST_LINE = 32, MOST_RANGES = 6, NEAR_COUNT = 7 };

/* Columns to a row, as suits a page. */
#define BEST_ASPECT 6.0

/* The indices along one axis of the tensor that hold a wrong element. */
struct extent {
    bool *wrong;
    uint64_t count;
    struct span hull;
};

struct grid {
    const struct overlay *overlay;
    struct axes shape;   /* of the whole tensor, or else the one axis of the frame */
    uint64_t first;      /* the frame's first element in that */
    unsigned row_axes;   /* the leading axes that a row stands for; 0 if rows are just wrapped */
    uint64_t row_length; /* in elements */
    uint64_t cell_width;
    uint64_t cell_height;
    uint64_t columns;
    uint64_t rows;
    struct sample *cells;
    struct extent extents[MAX_RANK];
    uint64_t near_first;
    struct sample near[NEAR_COUNT]; /* the worst element and its neighbours */
};

static uint64_t divide_up(uint64_t a, uint64_t b)
{
    return (a + b - 1) / b;
}

static double awkwardness(uint64_t row_length, uint64_t elements)
{
    return fabs(log((double)row_length * (double)row_length / (double)elements / BEST_ASPECT));
}

/* Rows end with an axis wherever that can be, so that a row of the tensor is a line of cells. */
static void fold(struct grid *grid)
{
    uint64_t elements = grid->overlay->elements;
    uint64_t length = 1;

    for (unsigned axis = grid->shape.rank - 1; axis > 0; axis--) {
        length *= grid->shape.along[axis];
        if (length > 1 && length < elements && grid->first % length == 0 &&
            (!grid->row_axes ||
             awkwardness(length, elements) < awkwardness(grid->row_length, elements))) {
            grid->row_axes = axis;
            grid->row_length = length;
        }
    }
    if (grid->row_axes)
        return;
    grid->row_length = smaller(elements, LONGEST_LINE);
    while (awkwardness(2 * grid->row_length, elements) < awkwardness(grid->row_length, elements) &&
           2 * grid->row_length < elements)
        grid->row_length *= 2;
}

static struct grid grid_for(const struct overlay *overlay, uint32_t most_cells)
{
    struct grid grid = {.overlay = overlay, .shape = owner_shape(&overlay->frame)};

    if (grid.shape.rank)
        grid.first = overlay->frame.owner_offset / dtype_size(overlay->frame.dtype);
    else
        grid.shape = (struct axes){{overlay->elements}, 1};
    grid.near_first = overlay_worst(overlay) - smaller(overlay_worst(overlay), NEAR_COUNT / 2);
    fold(&grid);
    uint64_t lines = divide_up(overlay->elements, grid.row_length);

    grid.cell_width = divide_up(grid.row_length, MOST_COLUMNS);
    grid.columns = divide_up(grid.row_length, grid.cell_width);
    grid.cell_height = divide_up(lines, smaller(MOST_ROWS, larger(1, most_cells / grid.columns)));
    grid.rows = divide_up(lines, grid.cell_height);
    grid.cells = must_alloc(grid.rows * grid.columns, sizeof *grid.cells);
    for (unsigned axis = 0; axis < grid.shape.rank; axis++)
        grid.extents[axis].wrong = must_alloc(grid.shape.along[axis], sizeof(bool));
    return grid;
}

static void widen_extents(struct grid *grid, const struct sample *sample)
{
    uint64_t first = grid->first + sample->index;
    uint64_t last = first + sample->count - 1;

    for (unsigned axis = grid->shape.rank; axis-- > 0;) {
        struct extent *extent = &grid->extents[axis];
        uint64_t length = grid->shape.along[axis];

        for (uint64_t at = first; at <= last && extent->count < length; at++) {
            uint64_t index = at % length;

            extent->hull.begin = extent->count ? smaller(extent->hull.begin, index) : index;
            extent->hull.end = larger(extent->hull.end, index + 1);
            extent->count += !extent->wrong[index];
            extent->wrong[index] = true;
        }
        first /= length;
        last /= length;
    }
}

static void paint(const struct sample *sample, void *closure)
{
    struct grid *grid = closure;

    if (sample->likeness >= LIKENESS_MISSING)
        widen_extents(grid, sample);
    if (sample->index >= grid->near_first && sample->index < grid->near_first + NEAR_COUNT)
        grid->near[sample->index - grid->near_first] = *sample;
    for (uint64_t index = sample->index; index < sample->index + sample->count;) {
        uint64_t along = index % grid->row_length;
        struct sample *cell =
            &grid->cells[index / grid->row_length / grid->cell_height * grid->columns +
                         along / grid->cell_width];

        if (!cell->count || sample->likeness > cell->likeness ||
            (sample->likeness == cell->likeness && sample->error > cell->error)) {
            *cell = *sample;
            cell->index = index;
        }
        index += smaller(grid->cell_width - along % grid->cell_width, grid->row_length - along);
    }
}

/* The first few ranges of wrong indices, the last wrong index, and how many there are. */
static cJSON *extent_json(const struct extent *extent)
{
    cJSON *object = cJSON_CreateObject();
    cJSON *ranges = json_put(object, "ranges", cJSON_CreateArray());
    uint64_t range_count = 0;
    uint64_t last = 0;

    for (uint64_t at = extent->hull.begin; at < extent->hull.end; at++) {
        if (!extent->wrong[at])
            continue;
        uint64_t begin = at;

        while (at + 1 < extent->hull.end && extent->wrong[at + 1])
            at++;
        last = at;
        if (range_count++ < MOST_RANGES)
            json_put(ranges, NULL, axes_json((struct axes){{begin, last}, 2}));
    }
    json_put(object, "more", cJSON_CreateBool(range_count > MOST_RANGES));
    json_put(object, "last", json_count(last));
    json_put(object, "count", json_count(extent->count));
    return object;
}

static cJSON *samples_json(const struct overlay *overlay, const struct sample *samples,
                           uint64_t count)
{
    enum { LIKENESSES, ERRORS, PLACES, EAGER, REPLAY, COLUMN_COUNT };
    static const char *const keys[COLUMN_COUNT] = {"likenesses", "errors", "index_changes", "eager",
                                                   "replay"};
    const struct comparison *comparison = overlay->comparison;
    /* Enough digits to show the difference. */
    int digits = (int)fmin(17, fmax(5, 3 - log10(comparison->max_rel_err)));
    struct column columns[COLUMN_COUNT];
    cJSON *object = cJSON_CreateObject();

    columns_begin(columns, COLUMN_COUNT);
    for (uint64_t i = 0; i < count; i++) {
        const struct sample *cell = &samples[i];
        bool values = overlay->has_values && cell->count;
        bool in_replay = cell->likeness != LIKENESS_MISSING && cell->likeness != LIKENESS_UNSEEN;

        column_add(&columns[LIKENESSES], "%d", cell->count ? (int)cell->likeness : -1);
        column_add(&columns[ERRORS], "%.2g", cell->error);
        column_add_change(&columns[PLACES], cell->index);
        column_add(&columns[EAGER], "%s",
                   values && cell->likeness != LIKENESS_PADDING
                       ? element_text(comparison->dtype, cell->eager_bits, digits).text
                       : "_");
        column_add(&columns[REPLAY], "%s",
                   values && in_replay
                       ? element_text(comparison->dtype, cell->replay_bits, digits).text
                       : "_");
    }
    columns_put(object, keys, columns, COLUMN_COUNT);
    return object;
}

static void put_geometry(cJSON *object, const struct grid *grid)
{
    json_put(object, "shape", axes_json(grid->shape));
    json_put(object, "first", json_count(grid->first));
    json_put(object, "row_axes", json_count(grid->row_axes));
    json_put(object, "row_length", json_count(grid->row_length));
    json_put(object, "cell_width", json_count(grid->cell_width));
    json_put(object, "cell_height", json_count(grid->cell_height));
    json_put(object, "columns", json_count(grid->columns));
    json_put(object, "rows", json_count(grid->rows));
    cJSON *extents = json_put(object, "extents", cJSON_CreateArray());

    for (unsigned axis = 0; axis < grid->shape.rank; axis++)
        json_put(extents, NULL, extent_json(&grid->extents[axis]));
}

static void put_description(cJSON *object, const struct overlay *overlay)
{
    const struct comparison *comparison = overlay->comparison;
    char *count = difference_count_text(comparison);

    json_put(object, "dtype",
             json_text(comparison->dtype == DTYPE_UNKNOWN ? "untyped bytes"
                                                          : dtype_names[comparison->dtype]));
    json_put(object, "count", json_text(count));
    json_put(object, "eager_shape", axes_json(compared_shape(overlay->eager.region, comparison)));
    json_put(object, "replay_shape", axes_json(compared_shape(overlay->replay.region, comparison)));
    json_put(object, "has_shape", cJSON_CreateBool(owner_shape(&overlay->frame).rank));
    json_put(object, "has_values", cJSON_CreateBool(overlay->has_values));
    json_put(object, "elements", json_count(overlay->elements));
    json_put(
        object, "cropped",
        cJSON_CreateBool(overlay->elements < overlay->frame.size / dtype_size(comparison->dtype)));
    json_put(object, "worst", json_count(overlay_worst(overlay)));
    free(count);
}

cJSON *heat_map_json(struct runs runs, const struct finding *finding, enum overlay_subject subject,
                     uint32_t most_cells)
{
    struct overlay overlay;

    if (!overlay_open(&overlay, runs, finding, subject))
        return cJSON_CreateNull();
    struct grid grid = grid_for(&overlay, most_cells);
    cJSON *object = cJSON_CreateObject();

    overlay_walk(&overlay, paint, &grid);
    put_description(object, &overlay);
    put_geometry(object, &grid);
    json_put(object, "cells", samples_json(&overlay, grid.cells, grid.rows * grid.columns));
    json_put(object, "near", samples_json(&overlay, grid.near, NEAR_COUNT));
    for (unsigned axis = 0; axis < grid.shape.rank; axis++)
        free(grid.extents[axis].wrong);
    free(grid.cells);
    overlay_close(&overlay);
    return object;
}
