/* report/inspect/views.h: what `list`, `show` and `map` print. */
#pragma once

#include <stdio.h>

#include "report/inspect/mapping.h"
#include "report/inspect/selection.h"
#include "report/inspect/tensor.h"

void list_operations(const struct subject *subject, struct selection selection, bool json,
                     FILE *out);

/* Those that hold an operation of the selection, and only its operations are counted. */
void list_steps(const struct subject *subject, struct selection selection, bool json, FILE *out);
void list_graphs(const struct subject *subject, struct selection selection, bool json, FILE *out);

void show_one(const struct subject *subject, const struct op *op, bool json, FILE *out);

/* For aligned runs. One of the two operations may be NULL. */
void show_both(struct subjects subjects, const struct op *eager, const struct op *replay, bool json,
               FILE *out);

/* The same, for some eager operations. */
void show_map(struct subjects subjects, struct selection eager, bool json, FILE *out);

/* Each of these is for the caller to free. "float32 [4, 16]", or "64 untyped bytes". */
char *tensor_text(const struct tensor *tensor);

/* "equal", or "3 of 64 differ: relative error ...". */
char *match_text(const struct match *match);
