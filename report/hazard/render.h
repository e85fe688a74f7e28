/* report/hazard/render.h: hazards as text and as JSON. docs/hazards.md lists the fields. */
#pragma once

#include <stdio.h>

#include "report/json.h"
#include "report/judge/verdict.h"

/* The first in full, under the headline. The verdict must have one. */
void print_graph_hazard(FILE *out, const char *heading, const struct verdict *verdict);

/* A line for each of those from `first` on. */
void print_graph_hazards_briefly(FILE *out, const struct verdict *verdict, uint32_t first);

cJSON *graph_hazard_json(const struct verdict *verdict, const struct graph_hazard *hazard);
