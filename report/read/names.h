/* report/read/names.h: names as a person wants to read them. Each result is for the caller to
 * free. */
#pragma once

/* A demangled kernel name without its return type, namespaces and parameters, and with the one
 * template argument that says what it does: `vectorized_elementwise_kernel<MulFunctor>`. */
char *short_name(const char *name);

/* The text with control characters and broken UTF-8 spelled out, so that a terminal shows them. */
char *printable(const char *text);
