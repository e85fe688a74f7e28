/* Each program here asks the driver about one thing that its headers leave open, and prints a line
 * of "question: answer" for each part. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdio.h>

static inline void answer(const char *question, const char *text)
{
    printf("%s: %s\n", question, text);
    fflush(stdout);
}

static inline bool answer_whether(const char *question, bool holds)
{
    answer(question, holds ? "yes" : "no");
    return holds;
}

static inline bool answer_with_code(const char *question, CUresult code)
{
    printf("%s: %d\n", question, (int)code);
    fflush(stdout);
    return code == CUDA_SUCCESS;
}
