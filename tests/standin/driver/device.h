/* tests/standin/driver/device.h: the GPUs that the driver poses as, which are all alike. */
#pragma once

#include "support.h"

#include <cuda.h>

#define DEVICE_MEMORY_BYTES (16 * GIB)

enum {
    MAX_DEVICES = 8,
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

/* Reads CUDA_VISIBLE_DEVICES, and returns whether that leaves any device. */
bool devices_discover(void);
CUresult device_check(CUdevice device);
/* A slot names a device to every process. CU_DEVICE_INVALID if that one is not visible here. */
int device_slot(CUdevice device);
CUdevice device_in_slot(int slot);

/* Refuses any location but a device. */
CUresult device_check_location(const CUmemLocation *location);
/* Sets and clears bits in a mask of devices. A refusal may leave it partly changed. */
CUresult devices_apply_access(unsigned *devices, const CUmemAccessDesc *access, size_t count);

/* 84 for PTX ISA 8.4. */
int device_newest_ptx_isa(void);
