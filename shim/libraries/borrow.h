/* shim/libraries/borrow.h: gives the core the functions of shim/libraries/table.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Must succeed before any of them is called. On failure `problem` says what to do. */
bool borrow_libraries(const char *folder, char *problem, size_t problem_size);
