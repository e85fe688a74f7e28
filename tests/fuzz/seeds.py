"""Writes the inputs that a fuzzer starts from: seeds.py TOOLKIT FOLDER PARSER..."""

import ctypes
import functools
import gzip
import json
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
STORED = REPO / "tests/stored"
MODULE = ".version 8.0\n.target sm_80\n.address_size 64\n"


def made_by(tool: str, options: str, source: bytes, suffix: str) -> bytes:
    """What a tool of the toolkit writes to OUT, given IN."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"in{suffix}").write_bytes(source)
        words = options.replace("IN", f"in{suffix}").replace("OUT", "out").split()
        subprocess.run([Path(sys.argv[1], "bin", tool), *words], cwd=folder, check=True)
        return Path(folder, "out").read_bytes()


@functools.cache
def compiled_ptx() -> bytes:
    source = (REPO / "tests/programs/signatures.cu").read_bytes()
    return made_by("nvcc", "-ptx -lineinfo -arch=sm_80 IN -o OUT", source, ".cu")


def ptx() -> Iterator[bytes]:
    yield compiled_ptx()
    units = (REPO / "tests/unit/signatures/ptx.c").read_text()
    start = "ld.param.u64 %a, [a]; ld.param.u64 %b, [b];"
    for body in re.findall(r'"([^"\\\n]*;)"', units):
        parameters = ".param .u64 a, .param .u64 b, .param .align 8 .b8 s[24]"
        yield f"{MODULE}.entry k({parameters})\n{{\n{start}\n{body}\n}}\n".encode()


@functools.cache
def cubin() -> list[bytes]:
    return [
        made_by("ptxas", f"-arch=sm_80 -e structs {options} IN -o OUT", compiled_ptx(), ".ptx")
        for options in ("", "-lineinfo")
    ]


def fatbin() -> Iterator[bytes]:
    small = f"{MODULE}.entry structs(.param .u64 a) {{ .reg .u64 %a; ld.param.u64 %a, [a]; }}\n"
    for packing in ("none", "speed", "size"):
        options = f"--create=OUT -64 --compress-all --compress-mode={packing} --image3=file=IN"
        yield made_by("fatbinary", f"{options},kind=elf,sm=80", cubin()[0], ".cubin")
        yield made_by("fatbinary", f"{options},kind=ptx,sm=80", small.encode(), ".ptx")


def rules() -> Iterator[bytes]:
    yield (REPO / "examples/accumulator.rules.json").read_bytes()
    yield b"""\xef\xbb\xbf{"schema": 1, "on_violation": "trap", # a comment\r
      "machines": [{"name": 1, "initial": 0, "arm": "start", "on_violation": "record", /* more */
        "transitions": [{"on": {"graph": 2}, "expect": [0, "b"], "next": "b"}, // and more
                        {"on": {"graph": true}, "expect": "b", "next": 0},
                        {"on": {"range": "\\u00e9*"}, "expect": "b", "next": 0}]}]}"""


def zstd(data: bytes) -> bytes:
    room = ctypes.create_string_buffer(2 * len(data))
    sizes = ctypes.c_size_t(len(room)), ctypes.c_size_t(len(data))
    length = ctypes.CDLL("libzstd.so.1").ZSTD_compress(room, sizes[0], data, sizes[1], 3)
    return room.raw[:length]


def with_packed(files: list[bytes]) -> list[bytes]:
    return [*files, gzip.compress(files[0], mtime=0), zstd(files[0])]


def stored(*patterns: str) -> list[bytes]:
    paths = [path for pattern in patterns for path in sorted(STORED.glob(f"*/{pattern}"))]
    return [path.read_bytes() for path in paths]


def report() -> list[bytes]:
    reports = stored("eager.json", "replay.json", "violation.json")
    indented = json.dumps(json.loads(reports[-1]), indent=0, sort_keys=True).encode()
    return with_packed([*reports, indented])


def values() -> list[bytes]:
    """All get the run id that the fuzzer asks for, and one has digests."""
    files = [data[:16] + struct.pack("<Q", 1) + data[24:] for data in stored("*.values")]
    digests = struct.pack("<QQIIIBBBx", 0, 64, 96, 32, 16, 2, 0, 0) + bytes(96)
    return with_packed([*files, files[0][:24] + digests])


def suite() -> list[bytes]:
    server = {"client": "b", "ready_port": 1, "arm": "SIGUSR2"}
    case = {"name": "a", "replay": "a", "server": server, "dtype": ["float16", "k*=int8"]}
    made = json.dumps({"schema": 1, "cases": [case]}).encode()
    example = (REPO / "examples/nightly/suite.json").read_bytes()
    return with_packed([*stored("suite.json", "suite.baseline/**/*.json"), example, made])


MAKERS: dict[str, Callable] = {
    maker.__name__: maker for maker in (report, values, rules, suite, fatbin, cubin, ptx)
}

if __name__ == "__main__":
    for parser in sys.argv[3:]:
        corpus = Path(sys.argv[2], parser)
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(MAKERS[parser]()):
            (corpus / f"seed-{number}").write_bytes(seed)
