"""Runs the scenes of phaseshim.PhaseChecker that the arguments name. Those of PyTorch import it."""

import ctypes
import enum
import gc
import os
import sys
import threading

import phaseshim
from phaseshim import PhaseChecker


class Phase(enum.IntEnum):
    IDLE = 0
    LOADED = 1
    USED = 2


def raises(kind, words, function, *arguments, **options):
    try:
        function(*arguments, **options)
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"{function} took {arguments} {options}")


def state(checker):
    return checker.phase, checker.assert_enabled, checker.violations


def flag_and_phase():
    checker = PhaseChecker(initial_phase=7)
    assert state(checker) == (7, False, 0)
    checker.update(expect_phase=1, next_phase=-(2**31))
    assert state(checker) == (-(2**31), False, 0)
    checker.reset()
    assert state(checker) == (7, False, 0)
    for _ in range(2):
        checker.update(7, 8)
        checker.enable_assert()
        assert state(checker) == (7, True, 0)
    checker.update(7, 2**31 - 1)
    checker.update(2**31 - 1, 3)
    checker.reset()
    assert state(checker) == (7, True, 0)


def tags():
    first, second = PhaseChecker(), PhaseChecker(5)
    assert first.caller_tags == {}
    for name in ("load", "", "load", "café 100%s"):
        first.update(0, 1, name)
    second.update(5, 6)
    second.enable_assert()
    assert first.caller_tags == {"load": 1, "": 2, "café 100%s": 3}
    assert second.caller_tags == {"": 1}
    assert (state(first), state(second)) == ((1, False, 0), (5, True, 0))


def threads():
    checker = PhaseChecker(on_violation="record")
    checker.enable_assert()

    def work(number):
        for _ in range(50):
            checker.update(0, 0, f"thread {number}")

    workers = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert (sorted(checker.caller_tags.values()), checker.violations) == ([1, 2, 3, 4], 0)


def bad_arguments():
    checker = PhaseChecker()
    raises(ValueError, "int32", checker.update, 0, 2**31)
    raises(TypeError, "IntEnum", checker.update, "idle", 1)
    raises(TypeError, "caller_name", checker.update, 0, 1, 5)
    raises(ValueError, "NUL", checker.update, 0, 1, "a\0b")
    raises(TypeError, "stream", checker.reset, stream="main")
    raises(ValueError, "CUDA device", PhaseChecker, device="cpu")
    raises(ValueError, "on_violation", PhaseChecker, on_violation="ignore")
    raises(phaseshim.Error, "no CUDA device 99", PhaseChecker, device="cuda:99")
    assert (checker.phase, checker.caller_tags) == (0, {})
    checker.close()
    raises(phaseshim.Error, "closed", checker.reset)


def fork():
    checker = PhaseChecker()
    if (child := os.fork()) == 0:
        raises(phaseshim.Error, "forked", PhaseChecker)
        del checker
        sys.exit(0)
    assert os.waitpid(child, 0)[1] == 0
    assert checker.phase == 0


def second_device():
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    checker = PhaseChecker(device=1)
    checker.update(0, 4)
    assert checker.phase == 4
    flags, active = ctypes.c_uint(), ctypes.c_int()
    for device in (0, 1):
        driver.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(active))
        assert active.value == device
    assert (driver.cuCtxGetCurrent(ctypes.byref(context)), context.value) == (0, None)


def log():
    PhaseChecker(Phase.IDLE, log=True, name="kv").update(0, Phase.LOADED, "load")


def record():
    checker = PhaseChecker(Phase.IDLE, on_violation="record")
    checker.enable_assert()
    checker.update(Phase.IDLE, 2, "load")
    checker.update(1, 9, "use")
    assert state(checker) == (9, True, 1)


def many_violations():
    checker = PhaseChecker(on_violation="record")
    checker.enable_assert()
    for _ in range(250):
        checker.update(1, 0)
    assert checker.violations == 250


def violate_and_leave():
    checker = PhaseChecker(on_violation="record")
    checker.enable_assert()
    checker.update(1, 0)


def vanish():
    os._exit(0)


def only_arm():
    PhaseChecker().enable_assert()


def capture_across_devices():
    driver, pointer = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p
    contexts, streams, events = ([pointer(), pointer()] for _ in range(3))
    graph, runnable, checker = pointer(), pointer(), PhaseChecker(device=1)

    def call(name, *arguments):
        assert getattr(driver, name)(*arguments) == 0, name

    for device in (1, 0):
        call("cuDevicePrimaryCtxRetain", ctypes.byref(contexts[device]), device)
        call("cuCtxSetCurrent", contexts[device])
        call("cuStreamCreate", ctypes.byref(streams[device]), 1)
        call("cuEventCreate", ctypes.byref(events[device]), 2)
    call("cuStreamBeginCapture_v2", streams[0], 0)
    call("cuEventRecord", events[0], streams[0])
    call("cuStreamWaitEvent", streams[1], events[0], 0)
    checker.update(0, 5, stream=streams[1])
    call("cuEventRecord", events[1], streams[1])
    call("cuStreamWaitEvent", streams[0], events[1], 0)
    call("cuStreamEndCapture", streams[0], ctypes.byref(graph))
    call("cuGraphInstantiateWithFlags", ctypes.byref(runnable), graph, ctypes.c_uint64(0))
    call("cuGraphLaunch", runnable, streams[0])
    call("cuStreamSynchronize", streams[0])
    assert checker.phase == 5


def updates(count):
    checker = PhaseChecker()
    for _ in range(count):
        checker.update(0, 0, "step")
        checker.enable_assert()
        checker.reset()
    assert checker.phase == 0


def one_update():
    updates(1)


def ten_updates():
    updates(10)


def capture(checker):
    import torch

    x = torch.zeros(4).cuda()
    load, use = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
    checker.update(5, 6, "warm-up")
    with torch.cuda.graph(use):
        checker.update(Phase.LOADED, Phase.IDLE, "use")
        x += 1
    with torch.cuda.graph(load):
        checker.update(Phase.IDLE, Phase.LOADED, "load")
    assert checker.phase == 6
    use.replay()
    checker.enable_assert()
    return torch, x, load, use


def torch_streams():
    checker = PhaseChecker(on_violation="record")
    torch, x, load, use = capture(checker)
    for _ in range(3):
        load.replay()
        use.replay()
    assert (state(checker), x[0].item()) == ((0, True, 0), 4)

    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    bound = PhaseChecker(device=torch.device("cuda", 0), stream=side)
    with torch.cuda.graph(graph, stream=side), torch.cuda.stream(torch.cuda.Stream()):
        bound.update(0, 1)
        checker.update(0, 2, stream=side.cuda_stream)
    assert (bound.phase, checker.phase) == (0, 0)
    graph.replay()
    torch.cuda.synchronize()
    assert (bound.phase, checker.phase) == (1, 2)
    del bound
    gc.collect()
    checker.reset()
    graph.replay()
    torch.cuda.synchronize()


def torch_trap():
    torch, _, load, use = capture(PhaseChecker(Phase.IDLE))
    load.replay()
    use.replay()
    torch.cuda.synchronize()
    use.replay()
    raises(RuntimeError, "device-side assert", torch.cuda.synchronize)
    os._exit(3)


for scene in sys.argv[1:]:
    globals()[scene]()
