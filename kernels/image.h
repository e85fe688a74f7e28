/* kernels/image.h: the checker's kernels as NUL-terminated PTX, which the driver compiles. */
#pragma once

extern const char checker_image[];
