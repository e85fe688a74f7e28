/* tests/standin/driver/device.h: the one GPU that the driver poses as. */
#pragma once

#include "support.h"

#include <cuda.h>

#define DEVICE_MEMORY_BYTES (16 * GIB)

enum {
    DEVICE_SM = 120,
    /* Few, since programs size their grids by it and the CPU runs every block. */
    DEVICE_MULTIPROCESSORS = 4,
    DEVICE_WARP_SIZE = 32,
    DEVICE_MAX_BLOCK_THREADS = 1024,
    DEVICE_MAX_BLOCK_Z = 64,
    DEVICE_MAX_GRID_X = INT32_MAX,
    DEVICE_MAX_GRID_YZ = 65535,
    DEVICE_MAX_CLUSTER_BLOCKS = 8,
    DEVICE_THREADS_PER_MULTIPROCESSOR = 1536,
    DEVICE_BLOCKS_PER_MULTIPROCESSOR = 24,
    DEVICE_SHARED_PER_MULTIPROCESSOR = 100 * 1024,
    DEVICE_SHARED_PER_BLOCK = 48 * 1024,
    DEVICE_SHARED_PER_BLOCK_OPT_IN = 99 * 1024,
    DEVICE_SHARED_RESERVED_PER_BLOCK = 1024,
    DEVICE_GREATEST_PRIORITY = -5,
};

CUresult device_check(CUdevice device);
/* 84 for PTX ISA 8.4. */
int device_newest_ptx_isa(void);
