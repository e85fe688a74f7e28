"""Issues memsets through ctypes, which gives up the interpreter's lock, and prints their lines."""

import ctypes
import sys
import threading

driver, context, address = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_uint64()
driver.cuInit(0)
driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
driver.cuCtxSetCurrent(context)
driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(4))
fill = driver.cuMemsetD8_v2


def here():
    print(sys._getframe(1).f_lineno)
    return address, 1, ctypes.c_size_t(4)


def größe():
    for _ in range(200):
        fill(*here())
        fill(*here())


def steps():
    yield fill(*here())


def on_thread():
    driver.cuCtxSetCurrent(context)
    fill(*here())


fill(*here())
größe()
list(steps())
thread = threading.Thread(target=on_thread)
thread.start()
thread.join()
