/* report/picture/results.h: a ruling as JUnit XML, with a test case for each process. */
#pragma once

#include <stdio.h>

#include "report/picture/story.h"

void results_write(struct story story, FILE *out);

/* One case with an error, for runs that could not be compared. */
void results_write_problem(const char *name, const char *problem, FILE *out);
