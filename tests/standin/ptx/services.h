/* tests/standin/ptx/services.h: the executor's side of the calls that kernels make. */
#pragma once

#include "abi.h"

extern const struct ptx_services ptx_services;

/* services.c. A checked host pointer for a generic address. */
const void *device_bytes(struct ptx_thread *thread, uint64_t address, uint32_t size);
/* A checked string. It is not copied. */
const char *device_string(struct ptx_thread *thread, uint64_t address);

/* print.c. The device's vprintf: returns the number of arguments that it used. */
int32_t device_print(struct ptx_thread *thread, uint64_t format, uint64_t arguments);
