/* tests/standin/ptx/rounding.h: the float formats and rounding modes that C lacks. */
#pragma once

#include "abi.h"

/* These return the bits of the result. With `saturate`, what would be infinite is the largest
 * finite number instead. */
uint64_t round_float(double value, enum ptx_format format, enum ptx_rounding rounding,
                     bool saturate);
uint64_t round_integer(uint64_t bits, bool is_signed, enum ptx_format format,
                       enum ptx_rounding rounding);

/* One operation in PTX_F32 or PTX_F64. */
double round_directed(enum ptx_arithmetic operation, enum ptx_format format,
                      enum ptx_rounding rounding, double a, double b, double c);
