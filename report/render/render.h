/* report/render/render.h: a ruling for a person, on one screen, or for a program. */
#pragma once

#include <stdio.h>

#include "report/judge/ruling.h"

extern const char *const outcome_names[OUTCOME_COUNT];

void render_text(const struct ruling *ruling, FILE *out);

/* False when memory ran out. */
bool render_json(const struct ruling *ruling, FILE *out);
