/* report/picture/page.h: a ruling as one HTML file that needs no other. This side gathers the data,
 * and the scripts in page/ draw it. */
#pragma once

#include <stdio.h>

#include "report/picture/story.h"

void page_write(struct story story, FILE *out);
