/* report/picture/results.h: a ruling as JUnit XML, with a test case for each process. */
#pragma once

#include <stdio.h>

#include "report/judge/ruling.h"

void results_write(const struct ruling *ruling, FILE *out);

/* One case with an error, for runs that could not be compared. */
void results_write_problem(const char *problem, FILE *out);
