/* report/judge/ranking.h: sorts and top-k selections, in which one near tie moves many outputs. */
#pragma once

#include "report/judge/pair.h"

/* Whether a kernel that gives scores with their indices differs in the output `region` only as a
 * tie among its inputs explains: it gave the same scores, up to rounding and their order. */
bool ranking_has_tie(const struct pair *pair, uint32_t region);
