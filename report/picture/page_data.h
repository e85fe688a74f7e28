/* report/picture/page_data.h: all that the page's scripts draw. It is no public format. */
#pragma once

#include "report/json.h"
#include "report/judge/ruling.h"

cJSON *page_data(const struct ruling *ruling);
