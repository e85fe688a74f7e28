/* tests/standin/driver/copy.h: copies, direct or as nodes. */
#pragma once

#include "operation.h"

enum copy_form { SYNCHRONOUS, ASYNCHRONOUS };

/* Queues or captures a copy, and waits if a call of that form would. */
CUresult copy_submit(const CUDA_MEMCPY3D *params, CUstream stream, enum copy_form form);
/* Refuses an empty copy. */
CUresult copy_operation(const CUDA_MEMCPY3D *params, CUcontext context, struct operation **out);
/* Reads the source now, so that the program may reuse it. */
void copy_stage_source(struct copy *copy);
/* False if the memory is gone. Needs no lock. */
bool copy_run(const struct copy *copy);
