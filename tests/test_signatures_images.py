"""signatures/ on what NVIDIA's tools and Triton really write, built or found as the tests run."""

import functools
import json
import mmap
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, CACHE, REPO, Recording, program, record_unharmed

pytestmark = [pytest.mark.checkout, pytest.mark.xdist_group("signatures")]

TOOLS = BUILD / "tests/unit/signatures"
CUOBJDUMP = CACHE / "torch/bin/cuobjdump"
SOURCE = REPO / "tests/programs/signatures.cu"
ARCHITECTURES = [75, 80, 86, 89, 90, 100, 120]
ACCESSES = {
    "plain": ["w", "r", "", ""],
    "structs": ["", "w", "", "", "r", ""],
    "indexed": ["r", "r", "r", "w"],
    "chosen": ["w", "w", "w", "rw"],
    "nothing": [],
}
KERNELS = [*ACCESSES, "only_from_hopper", "over_aligned", "very_large"]
FATBIN_MAGIC = struct.pack("<IHH", 0xBA55ED50, 1, 16)

every_architecture = pytest.mark.parametrize("sm", ARCHITECTURES)


def output_of(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


@functools.cache
def toolkit():
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    chosen = next(option["value"] for option in options if option["name"] == "toolkit")
    return Path(chosen or Path(shutil.which("nvcc")).parents[1])


@pytest.fixture(scope="module")
def nvcc(tmp_path_factory):
    @functools.cache
    def compile_once(options, source=SOURCE):
        image = tmp_path_factory.mktemp("nvcc") / "image"
        output_of(toolkit() / "bin/nvcc", *options.split(), source, "-o", image)
        return image

    return compile_once


def cubin(nvcc, sm):
    return nvcc(f"-cubin -lineinfo -arch=sm_{sm}")


def fatbin(nvcc, packing):
    codes = "-gencode=arch=compute_80,code=[sm_80,compute_80] -gencode=arch=compute_90,code=sm_90"
    return nvcc(f"-fatbin {codes} -Xfatbin=-compress-all --compress-mode={packing}")


def read(image, sm, *symbols):
    lines = output_of(TOOLS / "dump_signatures", image, sm, *symbols).splitlines()
    return {kernel["symbol"]: kernel for kernel in map(json.loads, lines)}


def accesses(kernel):
    return [access for *_, access, _ in kernel["words"]]


def dtypes(kernel):
    return [dtype for *_, dtype in kernel["words"]]


def layouts_by_cuobjdump(image):
    listing = output_of(CUOBJDUMP, "-elf", image)
    sections = re.findall(r"^\.nv\.info\.(\S+)\n(.*?)\n\n", listing, re.MULTILINE | re.DOTALL)
    record = r"Ordinal *: (\w+)\s+Offset *: (\w+)\s+Size *: (\w+)"
    return {
        symbol: [
            place for _, *place in sorted([int(n, 16) for n in r] for r in re.findall(record, text))
        ]
        for symbol, text in sections
        if "EIATTR_CUDA_API_VERSION" in text and "EIATTR_MAXREG_COUNT" in text
    }


@every_architecture
def test_a_cubin_with_line_information_gives_all(nvcc, sm):
    image = cubin(nvcc, sm)
    kernels = read(image, sm, *KERNELS)
    assert {kernel["source"] for kernel in kernels.values()} == {"ptx"}
    assert {name: accesses(kernels[name]) for name in ACCESSES} == ACCESSES
    assert accesses(kernels["only_from_hopper"]) == ["w" if sm >= 90 else ""]
    assert dtypes(kernels["plain"]) == ["float32", "float16", "", ""]
    assert kernels["plain"]["size"] == image.stat().st_size
    assert kernels["plain"]["layout"] == [[0, 8], [8, 8], [16, 8], [24, 1]]
    assert kernels["very_large"]["layout"] == [[0, 8], [8, 20000], [20008, 2]]
    assert kernels["nothing"]["layout"] == []


@pytest.mark.parametrize("options", ["", "-lineinfo -rdc=true"])
def test_a_cubin_without_all_its_ptx_gives_layouts_alone(nvcc, options):
    image = nvcc(f"-cubin -arch=sm_90 {options}")
    kernel = read(image, 90, "structs")["structs"]
    assert (kernel["source"], kernel["layout"]) == ("none", [[0, 24], [24, 24]])
    assert kernel["size"] == image.stat().st_size


def test_a_debug_build_claims_no_more(nvcc):
    kernels = read(nvcc("-cubin -arch=sm_90 -G"), 90, *ACCESSES)
    for name, least in ACCESSES.items():
        found = accesses(kernels[name])
        assert all(set(a) <= set(b) for a, b in zip(least, found, strict=True)), name


@pytest.mark.pytorch
@every_architecture
def test_layouts_are_those_that_cuobjdump_prints(nvcc, sm):
    image = cubin(nvcc, sm)
    truth, kernels = layouts_by_cuobjdump(image), read(image, sm, *KERNELS)
    assert {name: kernels[name]["layout"] for name in KERNELS} == {n: truth[n] for n in KERNELS}


@pytest.mark.parametrize("packing", ["none", "speed", "size"])
def test_a_fatbins_ptx_narrows_only_the_code_that_it_stands_for(nvcc, packing):
    def on(sm):
        kernel = read(fatbin(nvcc, packing), sm, "only_from_hopper")["only_from_hopper"]
        return kernel["source"], accesses(kernel), kernel["layout"]

    assert on(86) == ("ptx", [""], [[0, 8]])
    assert on(90) == ("other-ptx", ["rw"], [[0, 8]])
    assert on(120) == ("ptx", [""], None)


@pytest.mark.parametrize("cubin_for", ["100a", "100f"])
def test_plain_ptx_does_not_stand_for_a_cubin_with_a_suffix(nvcc, cubin_for):
    codes = f"-gencode=arch=compute_{cubin_for},code=sm_{cubin_for}"
    image = nvcc(f"-fatbin {codes} -gencode=arch=compute_100,code=compute_100")
    kernel = read(image, 100, "plain")["plain"]
    assert (kernel["source"], dtypes(kernel)[:2]) == ("other-ptx", ["float32", "float16"])


@pytest.mark.pytorch
@pytest.mark.needs("triton")
def test_tritons_cubins(gpu):
    cache = {"TRITON_CACHE_DIR": gpu.folder / "triton"}
    gpu.run(program("triton_cubins.py"), *ARCHITECTURES, env=cache)
    for sm in ARCHITECTURES:
        image = gpu.folder / f"{sm}.cubin"
        kernel = read(image, sm, "gather")["gather"]
        assert accesses(kernel)[:5] == ["w", "r", "r", "", ""]
        assert dtypes(kernel)[:3] == ["float32", "float16", "int64"]
        assert kernel["layout"] == layouts_by_cuobjdump(image)["gather"]


def fatbins_in(library):
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        at = 0
        while (at := data.find(FATBIN_MAGIC, at)) >= 0:
            size = 16 + struct.unpack_from("<Q", data, at + 8)[0]
            yield data[at : at + size]
            at += size


@pytest.mark.pytorch
@pytest.mark.parametrize("sm", [75, 80, 90, 100, 120])
def test_the_kernels_of_cublas(tmp_path, sm):
    library = next(toolkit().glob("lib*/libcublas.so.*"), None)
    library = library or next(CACHE.glob("torch/lib/libcublas.so.*"))
    fatbins = [image for image in fatbins_in(library) if 50_000 < len(image) < 300_000]
    checked = 0
    for number, image in enumerate(fatbins[:: len(fatbins) // 6 + 1]):
        folder = tmp_path / str(number)
        folder.mkdir()
        (folder / "image.fatbin").write_bytes(image)
        output_of(CUOBJDUMP, "-xelf", "all", "image.fatbin", cwd=folder)
        for extracted in folder.glob(f"*.sm_{sm}.cubin"):
            truth = layouts_by_cuobjdump(extracted)
            for symbol, kernel in read(folder / "image.fatbin", sm, *truth).items():
                assert kernel["layout"] == truth[symbol]
                assert kernel["source"] == ("ptx" if sm == 120 else "other-ptx")
                assert sum(word[1] for word in kernel["words"]) == sum(s for _, s in truth[symbol])
                checked += 1
    assert checked > 10


@pytest.mark.parametrize("kind", ["ptx", "cubin", "none", "speed", "size"])
def test_damage_costs_no_more_than_the_signature(nvcc, kind):
    rounds = 3000
    if kind == "ptx":
        image = nvcc("-ptx -arch=sm_80")
    else:
        image = cubin(nvcc, 80) if kind == "cubin" else fatbin(nvcc, kind)
    counts = output_of(TOOLS / "mutate_image", image, 80, "structs", rounds)
    signatures, layouts = map(int, counts.split())
    assert 0 < signatures < rounds
    assert layouts == 0 if kind == "ptx" else 0 < layouts < rounds


@pytest.fixture
def doubler(gpu):
    """The PTX that loaded_images leaves behind."""
    gpu.run(program("loaded_images"))
    return (gpu.folder / "doubler.ptx").rename(gpu.folder / "source.ptx")


@pytest.mark.standin
@pytest.mark.parametrize(
    ("codes", "source", "regions"),
    [("120", "ptx", 2), ("75", "other-ptx", 3)],
)
def test_the_shim_drops_a_pointer_only_by_the_gpus_own_code(
    gpu, nvcc, doubler, codes, source, regions
):
    ptx = f"-gencode=arch=compute_{codes},code=compute_{codes}"
    image = nvcc(f"-fatbin -gencode=arch=compute_120,code=sm_120 {ptx}", doubler)
    _, recording = record_unharmed(gpu, program("loaded_images"), f"file={image}")
    (kernel,), (op,) = recording.of_type("kernel"), recording.of_kind("kernel")
    assert (kernel["signature"], len(op["regions"])) == (source, regions)
    assert op["regions"][0]["dtype_from"] == "ptx"


@pytest.mark.standin
def test_the_cubin_gives_the_layout_that_the_driver_refuses(gpu, nvcc, doubler):
    codes = "-gencode=arch=compute_120,code=[sm_120,compute_120]"
    command = program("loaded_images"), f"file={nvcc(f'-fatbin {codes}', doubler)}"
    told = Recording(gpu.record(*command).report)
    refused = Recording(gpu.record(*command, env={"STANDIN_FAIL": "cuFuncGetParamInfo"}).report)
    assert refused.is_whole
    assert refused.of_type("kernel") == told.of_type("kernel")
    assert refused.outputs("kernel") == told.outputs("kernel")


@pytest.mark.standin
def test_a_damaged_cubin_does_not_stop_the_recording(gpu, nvcc, doubler):
    codes = "-gencode=arch=compute_120,code=[sm_120,compute_120]"
    image = bytearray(nvcc(f"-fatbin {codes} --compress-mode=none", doubler).read_bytes())
    section_table = image.index(b"\x7fELF") + 40
    struct.pack_into("<Q", image, section_table, 1 << 40)
    (gpu.folder / "damaged").write_bytes(image)
    env = {"STANDIN_FAIL": "cuFuncGetParamInfo"}
    _, recording = record_unharmed(gpu, program("loaded_images"), "file=damaged", env=env)
    (kernel,), (op,) = recording.of_type("kernel"), recording.of_kind("kernel")
    assert (recording.state, "signature" in kernel, op["incomplete"]) == ("done", False, True)
