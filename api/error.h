/* api/error.h: the text behind phaseshim_error. */
#pragma once

#define PUBLIC __attribute__((visibility("default")))

/* Sets the thread's error, and gives -1. */
int api_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
