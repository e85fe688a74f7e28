/* kernels/image.h: the probe kernels as NUL-terminated PTX, which the driver compiles. */
#pragma once

extern const char probe_image[];
