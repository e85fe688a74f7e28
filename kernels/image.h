/* kernels/image.h: the kernels as NUL-terminated PTX, which the driver compiles. */
#pragma once

extern const char probe_image[];
extern const char checker_image[];
