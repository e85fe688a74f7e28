/* report/render/assert_text.h: the part of the text that is about phase asserts. */
#pragma once

#include <stdio.h>

#include "report/judge/verdict.h"

/* The first in full, under the headline, and the others briefly. */
void print_hazards(FILE *out, const char *heading, const struct verdict *verdict);

/* Those from `first` on, with repeats folded, and the total. */
void print_hazards_briefly(FILE *out, const struct verdict *verdict, uint32_t first);

void print_unmatched_rules(FILE *out, const struct verdict *verdict);

/* That the armed machines found nothing, for the caller to free. */
char *describe_machines(const struct verdict *verdict);
