/* report/picture/page_data.h: all that the page's scripts draw. It is no public format. */
#pragma once

#include "report/json.h"
#include "report/picture/story.h"

cJSON *page_data(struct story story);
