/* report/picture/heat_map.h: a finding's tensor as a grid of cells, for the page to draw. */
#pragma once

#include "report/json.h"
#include "report/picture/overlay.h"

/* A cell that stands for several elements shows the gravest, so that a single one is never lost.
 * Null if there is nothing to draw. */
cJSON *heat_map_json(struct runs runs, const struct finding *finding, enum overlay_subject subject,
                     uint32_t most_cells);
