/* report/render/elements.h: elements, shapes and indices, as text and as JSON. */
#pragma once

#include "report/json.h"
#include "report/judge/compare.h"
#include "report/read/shapes.h"
#include "report/render/layout.h"

struct piece element_text(enum dtype dtype, uint64_t bits, int digits);

/* "[4, 16]" */
struct piece axes_text(struct axes axes);

/* "from the adapter", for a `dtype_from`. */
const char *dtype_origin_text(const char *origin);

/* The `dtype_from` of a comparison, and its tensor's shape. `region` may be NULL. */
const char *compared_dtype_origin(const struct region *region, const struct comparison *comparison);
struct axes compared_shape(const struct region *region, const struct comparison *comparison);

/* These two are for the caller to free. "3 of 64 elements differ" */
char *difference_count_text(const struct comparison *comparison);

/* "relative error 0.25 at [1, 7]: eager 4, replay 5". `region` may be NULL. */
char *worst_element_text(const struct region *region, const struct comparison *comparison);

/* Where the worst element lies in its tensor. It has no axis if that is not known. */
struct axes worst_position(const struct region *region, const struct comparison *comparison);

/* NaN and the infinities are strings. */
cJSON *number_json(double value);
cJSON *element_json(enum dtype dtype, uint64_t bits);
cJSON *axes_json(struct axes axes);

/* A gate that compares an error with a limit needs a number, so infinity is 1e308. */
cJSON *error_json(double error);
