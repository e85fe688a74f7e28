/* report/picture/series.h: the error of each operation, as columns for the page's chart. */
#pragma once

#include "report/json.h"
#include "report/picture/standing.h"

/* A longer run is cut into groups of neighbours, and the gravest of each stands for it. */
cJSON *series_json(const struct verdict *verdict, const struct outturn *outturns,
                   uint32_t most_points);
