"""Copies the licences of the libraries that a wheel or a bundle carries."""

import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

# These leave no file of their own in the product. xxHash is used through its header.
COMPILED_IN = ["libiberty.a", "libmd.a", "libxxhash.so"]


def output_of(*command: str | Path) -> str:
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return ""


def from_debian(library: Path) -> list[Path]:
    """A package may list /lib/x for the file that is /usr/lib/x."""
    names = [library, Path("/", *library.parts[2:])]
    owners = "".join(output_of("dpkg-query", "--search", name) for name in names)
    notice = Path("/usr/share/doc", owners.split(":")[0], "copyright")
    if not owners or not notice.exists():
        return []
    cited = re.findall(r"/usr/share/common-licenses/[\w.+-]*\w", notice.read_text(errors="replace"))
    return [notice, *map(Path, sorted(set(cited)))]


def from_rpm(library: Path) -> list[Path]:
    return list(map(Path, output_of("rpm", "-qf", "--licensefiles", library).splitlines()))


def from_nvidia(library: Path) -> list[Path]:
    """A toolkit has one agreement at its top, and each of NVIDIA's wheels has its own copy."""
    package = {"libcudart": "runtime", "libcupti": "cupti"}.get(stem(library))
    if not package:
        return []
    wheel = f"nvidia_cuda_{package}*/**/[Ll]icense*"
    for folder in library.parents[:4]:
        found = [path for each in ("EULA.txt", wheel, f"*/{wheel}") for path in folder.glob(each)]
        if texts := list(filter(Path.is_file, found)):
            return texts
    return []


def stem(library: Path) -> str:
    """Gives libzstd for libzstd.so.1, and for the libzstd-0123abcd.so.1 that auditwheel makes."""
    return re.split(r"[-.]", library.name)[0]


def copy_licences(home: Path, carried: Iterable[Path]) -> None:
    """Fills `home`/licences/NAME/. The libraries are named where the system has them."""
    compiled_in = [Path(output_of("cc", f"-print-file-name={n}").strip()) for n in COMPILED_IN]
    for library in [*carried, *compiled_in]:
        real = library.resolve()
        texts = list(filter(Path.is_file, from_nvidia(real) or from_debian(real) or from_rpm(real)))
        if not texts:
            print(f"warning: no licence was found for {real}", file=sys.stderr)
        for text in texts:
            folder = home / "licences" / stem(library)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / text.name).write_bytes(text.read_bytes())
