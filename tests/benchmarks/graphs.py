"""What a server's thousands of graphs cost, and how a graph's size tells."""

from harness import program

from . import Figure, NotMeasured

# One layer of a model, which is what a piecewise graph holds.
NODES = 16


def usage(gpu, *words, record=True):
    run = gpu.run(program("many_graphs"), *words, record=record)
    mebibytes, seconds = map(float, run.stdout.split())
    return mebibytes, seconds, run


def device_work(run):
    counters = run.counters
    launches = sum(kernel["launches"] for kernel in counters["kernels"].values())
    return launches + counters["copies"] + counters["memsets"] + counters["nodes_run"]


def many_graphs(gpu):
    def added(count):
        words = (f"graphs={count}", "launched=20", f"nodes={NODES}")
        plain, _, _ = usage(gpu, *words, record=False)
        recorded, _, run = usage(gpu, *words)
        return recorded - plain, run

    (many, many_run), (_, few_run) = added(4000), added(20)
    yield Figure(f"host memory added, 4,000 graphs of {NODES} nodes, 20 launched", many, 100, "MiB")
    if gpu.machine.real_gpu:
        return
    extra = device_work(many_run) - device_work(few_run)
    yield Figure("device operations for the 3,980 that are not launched", extra, 0)


def large_graph(gpu):
    def seconds(nodes):
        return min(usage(gpu, "graphs=1", "launched=1", f"nodes={nodes}")[1] for _ in range(3))

    small = seconds(2000)
    if not small:
        raise NotMeasured("the thread's CPU clock does not tick")
    ratio = seconds(20000) / small / 10
    yield Figure("time per node to instrument 20,000 nodes, over that for 2,000", ratio, 2)


def measure(gpu):
    yield from many_graphs(gpu)
    yield from large_graph(gpu)
