"""Takes nodes and edges out of a captured graph, through the driver's API."""

import ctypes
import functools
from ctypes import byref, c_size_t, c_void_p
from itertools import pairwise


@functools.cache
def _driver():
    return ctypes.CDLL("libcuda.so.1")


def _call(name, *arguments):
    if status := getattr(_driver(), name)(*arguments):
        raise RuntimeError(f"{name} failed with error {status}")


def last_captured(stream):
    """The newest node of a capture that has no branches, or None."""
    status, nodes, count = ctypes.c_int(), ctypes.POINTER(c_void_p)(), c_size_t()
    answers = byref(status), None, None, byref(nodes), byref(count)
    _call("cuStreamGetCaptureInfo_v2", c_void_p(stream), *answers)
    return nodes[0] if count.value else None


class Chain:
    """A graph that was captured from one stream. `nodes` are in their order then."""

    def __init__(self, graph):
        self.graph = c_void_p(graph)
        count = c_size_t()
        _call("cuGraphGetEdges", self.graph, None, None, byref(count))
        starts, ends = (c_void_p * count.value)(), (c_void_p * count.value)()
        _call("cuGraphGetEdges", self.graph, starts, ends, byref(count))
        following = dict(zip(starts, ends, strict=True))
        self.nodes = list(set(starts) - set(ends))
        assert len(self.nodes) == 1 and len(following) == count.value, "the graph has branches"
        while self.nodes[-1] in following:
            self.nodes.append(following[self.nodes[-1]])

    def drop_node(self, index):
        _call("cuGraphDestroyNode", c_void_p(self.nodes[index]))
        self._edit("cuGraphAddDependencies", [(index - 1, index + 1)])

    def drop_edge(self, index):
        """Lets a node and the next run in either order. All other pairs keep theirs."""
        self._edit("cuGraphRemoveDependencies", [(index, index + 1)])
        self._edit("cuGraphAddDependencies", [(index - 1, index + 1), (index, index + 2)])

    def reorder(self, order):
        self._edit("cuGraphRemoveDependencies", pairwise(range(len(self.nodes))))
        self._edit("cuGraphAddDependencies", pairwise(order))

    def _edit(self, name, edges):
        for start, end in edges:
            if start >= 0 and end < len(self.nodes):
                ends = (byref(c_void_p(self.nodes[index])) for index in (start, end))
                _call(name, self.graph, *ends, c_size_t(1))
