#include "report/render/elements.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/retype.h"

#define INFINITE_ERROR 1e308

struct piece element_text(enum dtype dtype, uint64_t bits, int digits)
{
    struct piece piece;

    if (isnan(element_value(dtype, bits)))
        return (struct piece){"nan"};
    if (dtype_is_float(dtype))
        snprintf(piece.text, sizeof piece.text, "%.*g", digits, element_value(dtype, bits));
    else if (dtype == DTYPE_UINT64)
        snprintf(piece.text, sizeof piece.text, "%" PRIu64, bits);
    else
        snprintf(piece.text, sizeof piece.text, "%" PRId64,
                 dtype == DTYPE_INT64 ? (int64_t)bits : (int64_t)element_value(dtype, bits));
    return piece;
}

struct piece axes_text(struct axes axes)
{
    struct piece piece = {"["};

    for (unsigned i = 0; i < axes.rank; i++) {
        size_t used = strlen(piece.text);

        snprintf(piece.text + used, sizeof piece.text - used, "%" PRIu64 "%s", axes.along[i],
                 i + 1 == axes.rank ? "]" : ", ");
    }
    return piece;
}

const char *dtype_origin_text(const char *origin)
{
    static const char *const phrases[][2] = {
        {"adapter", "from the adapter"},
        {"ptx", "from the PTX"},
        {"name", "from the kernel's name"},
        {"tensor-map", "from a tensor map"},
        {"earlier-kernel", "from an earlier kernel"},
        {"option", "from --dtype"},
        {"values", "guessed from the values"},
        {"nothing", "for want of a type"},
    };

    for (size_t i = 0; i < sizeof phrases / sizeof *phrases; i++)
        if (strcmp(origin, phrases[i][0]) == 0)
            return phrases[i][1];
    return "as recorded";
}

const char *compared_dtype_origin(const struct region *region, const struct comparison *comparison)
{
    if (comparison->dtype == DTYPE_UNKNOWN)
        return "nothing";
    if (comparison->dtype_inferred)
        return "values";
    return region && region->dtype == comparison->dtype ? dtype_origin(region) : "report";
}

struct axes compared_shape(const struct region *region, const struct comparison *comparison)
{
    if (!region)
        return (struct axes){0};
    struct region viewed = region_as(region, comparison->dtype);

    return owner_shape(&viewed);
}

char *difference_count_text(const struct comparison *comparison)
{
    uint64_t total = comparison->compared + comparison->missing;
    uint64_t wrong = comparison->wrong + comparison->missing;

    return must_format("%s%" PRIu64 " of %" PRIu64 " element%s differ%s",
                       comparison->by_digests && comparison->wrong ? "up to " : "", wrong, total,
                       plural(total), wrong == 1 ? "s" : "");
}

struct axes worst_position(const struct region *region, const struct comparison *comparison)
{
    if (!region)
        return (struct axes){0};
    struct region viewed = region_as(region, comparison->dtype);

    return owner_position(&viewed, comparison->witnesses[WITNESS_WORST].offset);
}

static char *index_text(const struct region *region, const struct comparison *comparison)
{
    struct axes position = worst_position(region, comparison);
    bool says_more = position.rank > 1 || (position.rank && region->owner_offset);

    return must_format(
        "%s %" PRIu64 "%s%s", comparison->by_digests ? "in the chunk from index" : "at index",
        worst_index(comparison), says_more ? " " : "", says_more ? axes_text(position).text : "");
}

char *worst_element_text(const struct region *region, const struct comparison *comparison)
{
    const struct element *worst = &comparison->witnesses[WITNESS_WORST];
    /* Enough digits to show the difference. */
    int digits = (int)fmin(17, fmax(6, 3 - log10(comparison->max_rel_err)));
    char *index = index_text(region, comparison);
    char *text;

    if (comparison->by_digests && !isfinite(comparison->max_rel_err))
        text = must_format("%s, by digests alone", index);
    else if (comparison->by_digests)
        text = must_format("relative error about %.3g %s, by digests alone",
                           comparison->max_rel_err, index);
    else
        text = must_format("relative error %.3g %s: eager %s, replay %s", comparison->max_rel_err,
                           index, element_text(comparison->dtype, worst->eager_bits, digits).text,
                           element_text(comparison->dtype, worst->replay_bits, digits).text);
    free(index);
    return text;
}

/* cJSON stops at 15 digits when they come close, and would print two neighbours alike. */
cJSON *number_json(double value)
{
    char text[32];

    if (isnan(value))
        return json_text("nan");
    if (isinf(value))
        return json_text(value > 0 ? "inf" : "-inf");
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    return cJSON_CreateRaw(text);
}

cJSON *element_json(enum dtype dtype, uint64_t bits)
{
    return dtype_is_float(dtype) ? number_json(element_value(dtype, bits))
                                 : cJSON_CreateRaw(element_text(dtype, bits, 0).text);
}

cJSON *axes_json(struct axes axes)
{
    cJSON *array = cJSON_CreateArray();

    for (unsigned i = 0; i < axes.rank; i++)
        json_put(array, NULL, json_count(axes.along[i]));
    return array;
}

cJSON *error_json(double error)
{
    return cJSON_CreateNumber(fmin(error, INFINITE_ERROR));
}
