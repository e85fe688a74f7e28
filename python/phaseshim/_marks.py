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


class _Enter:
    """A class and not a closure, so that an annotated model can be copied and pickled."""

    def __init__(self, path: str) -> None:
        self.path = encode(path, "a module's name")

    def __call__(self, *_: object) -> None:
        if not _is_being_traced():
            library().phaseshim_enter_module(self.path)


def _leave(*_: object) -> None:
    if not _is_being_traced():
        library().phaseshim_leave_module()


class Annotation:
    """The hooks that `annotate` added."""

    def __init__(self, handles: list[Any]) -> None:
        self._handles = handles

    def remove(self) -> None:
        while self._handles:
            self._handles.pop().remove()


_annotations: "weakref.WeakKeyDictionary[Any, Annotation]" = weakref.WeakKeyDictionary()


def annotate(model: Any) -> Annotation:
    """Names each operation of a torch.nn.Module by its module's path, such as `layers.3.attn`.

    Call it before capturing. The model itself goes by its class's name.
    """
    if not hasattr(model, "named_modules"):
        raise TypeError(f"annotate takes a torch.nn.Module, not {type(model).__name__}")
    if model in _annotations:
        _annotations[model].remove()
    handles = []
    for path, module in model.named_modules() if library().phaseshim_is_preloaded() else ():
        # TorchScript takes no hooks.
        if isinstance(module, sys.modules["torch"].jit.ScriptModule):
            continue
        enter = _Enter(path or type(module).__name__)
        handles.append(module.register_forward_pre_hook(enter, prepend=True))
        handles.append(module.register_forward_hook(_leave, always_call=True))
    _annotations[model] = Annotation(handles)
    return _annotations[model]
