/* report/gate/night_output.h: the object that `check --json` prints, for people and CI systems. */
#pragma once

#include <cJSON.h>
#include <stdio.h>

/* One case as soon as it is over, and the end of the night. */
void night_print_case(const cJSON *result, FILE *out);
void night_print_total(const cJSON *night, FILE *out);

void night_write_markdown(const cJSON *night, FILE *out);
void night_write_junit(const cJSON *night, FILE *out);

/* In their place, for a night that could not begin. */
void night_refuse_in_markdown(const char *problem, FILE *out);
void night_refuse_in_junit(const char *problem, FILE *out);
