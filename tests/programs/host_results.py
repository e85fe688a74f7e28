"""Runs the scene that its first argument names, through ctypes. The second is a value to store."""

import ctypes
import multiprocessing
import os
import sys
import time

driver, value = ctypes.CDLL("libcuda.so.1"), int(sys.argv[2])
address, size = ctypes.c_uint64(), ctypes.c_size_t


def call(name, *arguments):
    assert getattr(driver, name)(*arguments) == 0, name


def start():
    context = ctypes.c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)


def fill_and_read(filling, delay=0.0):
    time.sleep(delay)
    start()
    call("cuMemAlloc_v2", ctypes.byref(address), size(4))
    call("cuMemsetD32_v2", address, filling, size(1))
    call("cuMemcpyDtoH_v2", ctypes.create_string_buffer(4), address, size(4))


def workers():
    """Two forked workers, which end in _exit. The one that `value` names reaches CUDA last."""
    fork = multiprocessing.get_context("fork")
    processes = [
        fork.Process(target=fill_and_read, args=(n + 1, 1.2 * (n == value))) for n in (0, 1)
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()


def managed():
    """Leaves the value far inside a managed buffer, where the host reads it with no copy."""
    module, kernel, table = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint64()
    start()
    call("cuModuleLoad", ctypes.byref(module), os.fsencode(sys.argv[3]))
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"_Z5scalePfPKffj")
    call("cuMemAllocManaged", ctypes.byref(address), size(16 << 20), 1)
    call("cuMemAlloc_v2", ctypes.byref(table), size(1 << 17))
    call("cuMemsetD32_v2", table, 0, size(1 << 15))
    call("cuMemsetD32_v2", ctypes.c_uint64(table.value + (1 << 17) - 4), 0x3F800000, size(1))
    arguments = [address, table, ctypes.c_float(value), ctypes.c_uint(1 << 15)]
    pointers = (ctypes.c_void_p * 4)(*map(ctypes.addressof, arguments))
    call("cuLaunchKernel", kernel, 128, 1, 1, 256, 1, 1, 0, None, pointers, None)
    call("cuCtxSynchronize")
    print(ctypes.c_float.from_address(address.value + (1 << 17) - 4).value)


globals()[sys.argv[1]]()
