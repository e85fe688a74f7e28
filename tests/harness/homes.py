"""The product's folder: a copy for a test to damage, and what every installed one must do."""

import contextlib
import dataclasses
import json
import re
import shutil
import subprocess
from pathlib import Path

from .gpu import Gpu, Run
from .paths import BUILD


@dataclasses.dataclass(frozen=True)
class Home:
    folder: Path

    @classmethod
    def copy_of_build(cls, folder: Path) -> "Home":
        (folder / "kernels").mkdir(parents=True)
        for pattern in "libphaseshim*.so", "phase*", "manifest.json", "kernels/*.ptx":
            for file in filter(Path.is_file, BUILD.glob(pattern)):
                shutil.copy(file, folder / file.relative_to(BUILD))
        # A bundle carries its libraries here.
        if (BUILD / "lib").exists():
            shutil.copytree(BUILD / "lib", folder / "lib")
        return cls(folder)

    @contextlib.contextmanager
    def manifest(self):
        """Yields the manifest, and writes back what was made of it."""
        path = self.folder / "manifest.json"
        manifest = json.loads(path.read_text())
        yield manifest
        path.write_text(json.dumps(manifest, indent=2))

    def append(self, name: str) -> None:
        with (self.folder / name).open("a") as file:
            file.write("\n")

    def record(self, gpu: Gpu, *command, **variables) -> Run:
        report = gpu.folder / "from-home.json"
        env = {"LD_PRELOAD": self.folder / "libphaseshim.so", "PHASESHIM_OUTPUT": report}
        return dataclasses.replace(gpu.run(*command, env=env | variables), report=report)


def installed(*words) -> tuple:
    """The start of a command that gets no help from the checkout."""
    return ("env", "-u", "PYTHONPATH", "-u", "PHASESHIM_BUILD", *words)


def find_planted_bug(gpu: Gpu, phasediff: Path | str, **variables) -> None:
    """The main job, on the CUDA C example with its bug and without it."""
    shutil.copy(BUILD / "examples/serve", gpu.folder)
    settings = [f"{name}={value}" for name, value in variables.items()]
    for option, status, verdict in ("--bug", 1, "diverged"), ("", 0, "match"):
        commands = ("--eager", f"./serve {option} --eager", "--replay", f"./serve {option}")
        run = gpu.run(*installed(*settings, phasediff), "run", "--json", *commands, check=False)
        assert run.status == status, run.stderr
        assert json.loads(run.stdout)["verdict"] == verdict


def assert_carries_its_libraries(home: Path) -> None:
    """All but those that every Linux has, and each with its licence."""
    binaries = [*home.glob("lib*.so*"), *home.glob("phase*")]
    listing = subprocess.check_output(["ldd", *binaries], env={"PATH": "/usr/bin:/bin"}, text=True)
    needed = dict(re.findall(r"^\t(lib[a-z0-9]+)\S* => (.*)", listing, re.MULTILINE))
    for name in "libc", "libm", "libgcc", "libz":
        needed.pop(name, None)
    assert {"libcjson", "libelf", "liblz4", "libzstd"} <= needed.keys()
    assert all(path.startswith(f"{home}/") for path in needed.values()), listing

    carried = [re.match(r"lib[a-z0-9]+", each.name)[0] for each in (home / "lib").iterdir()]
    for name in [*carried, "libiberty", "libmd", "libxxhash"]:
        texts = b"".join(each.read_bytes() for each in (home / "licences" / name).iterdir())
        assert b"copyright" in texts.lower(), name
