/* report/picture/page.h: a ruling as one HTML file that needs no other. This side gathers the data,
 * and the scripts in page/ draw it. */
#pragma once

#include <stdio.h>

#include "report/judge/ruling.h"

void page_write(const struct ruling *ruling, FILE *out);
