#include "api/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "include/phaseshim.h"

static _Thread_local char last_error[400];

int api_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return -1;
}

PUBLIC const char *phaseshim_error(void)
{
    return last_error;
}
