"""What a program can tell the shim. Without the preload, none of it does anything."""

import sys
import weakref
from typing import Any

from ._library import encode, library


def arm() -> None:
    """Starts the window of probed steps at the next operation; see PHASESHIM_ARM."""
    library().phaseshim_arm()


def _is_being_traced() -> bool:
    # A call into C would break torch.compile's graph, and so change the program's kernels.
    return bool(sys.modules["torch"].compiler.is_compiling())


# By each module's id. Hooks on the modules themselves would turn off PyTorch's fused paths.
_paths: dict[int, tuple["weakref.ref[Any]", bytes]] = {}
_hooks: list[Any] = []


def _path_of(module: object) -> bytes | None:
    if _is_being_traced():
        return None
    known = _paths.get(id(module))
    return known[1] if known and known[0]() is module else None


def _enter(module: object, *_: object) -> None:
    if path := _path_of(module):
        library().phaseshim_enter_module(path)


def _leave(module: object, *_: object) -> None:
    if _path_of(module):
        library().phaseshim_leave_module()


class Annotation:
    """What `annotate` did."""

    def __init__(self, modules: list[int]) -> None:
        self._modules = modules

    def remove(self) -> None:
        while self._modules:
            _paths.pop(self._modules.pop(), None)
        while _hooks and not _paths:
            _hooks.pop().remove()


def annotate(model: Any) -> Annotation:
    """Names each operation of a torch.nn.Module by its module's path, such as `layers.3.attn`.

    Call it before capturing. The model itself goes by its class's name.
    """
    if not hasattr(model, "named_modules"):
        raise TypeError(f"annotate takes a torch.nn.Module, not {type(model).__name__}")
    if not library().phaseshim_is_preloaded():
        return Annotation([])
    for path, module in model.named_modules():
        _paths[id(module)] = weakref.ref(module), encode(path or type(module).__name__, "a name")
    if not _hooks:
        modules = sys.modules["torch.nn.modules.module"]
        _hooks.append(modules.register_module_forward_pre_hook(_enter))
        _hooks.append(modules.register_module_forward_hook(_leave, always_call=True))
    return Annotation([id(module) for module in model.modules()])
