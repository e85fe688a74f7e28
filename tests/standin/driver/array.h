/* tests/standin/driver/array.h: CUDA arrays, which only copies can reach. */
#pragma once

#include "operand.h"

/* 0 if it is no live array. */
size_t array_element_bytes(CUarray array);
/* The offset's `x` is in bytes. Refuses a box that leaves the array or splits an element. */
CUresult array_operand(CUarray array, CUoffset3D offset, struct extent extent, struct operand *out);
