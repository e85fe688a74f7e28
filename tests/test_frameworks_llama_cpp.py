"""conda-forge's CUDA build of llama.cpp, unmodified, on a small model with random weights."""

import functools

import pytest

from frameworks import tiny_gguf
from harness import BUILD, CACHE, Recording, compare

# It is installed, and left out, together with PyTorch.
pytestmark = [pytest.mark.pytorch, pytest.mark.xdist_group("llama.cpp")]

COMPLETION = CACHE / "llama.cpp/bin/llama-completion"
# With its first token and a leading space, this is 252 tokens. llama.cpp attends to the cache in
# blocks of 256, so the fifth decode step has other shapes, and is captured anew.
PROMPT = "abcdefgh" * 31
OPTIONS = "-n 8 -c 512 -ub 16 -ngl 99 -t 1 --temp 0 --seed 0 --no-warmup -no-cnv"
EAGER = {"GGML_CUDA_DISABLE_GRAPHS": 1}
LOST_UPDATE = {"LD_PRELOAD": BUILD / "tests/frameworks/lost_update.so"}


@pytest.fixture(scope="module")
def complete(module_gpu):
    if not COMPLETION.exists():
        module_gpu.machine.do_without("no llama.cpp: run scripts/setup llama.cpp")
    model = tiny_gguf.write(module_gpu.folder / "tiny.gguf")

    @functools.cache
    def run_once(*options, record=True, **env):
        command = (COMPLETION, "-m", model, "-p", PROMPT, "--no-display-prompt", *OPTIONS.split())
        return module_gpu.run(*command, *options, record=record, env=env)

    return run_once


def test_shim_leaves_the_text_alone(complete):
    plain = complete(record=False)
    assert len(set(plain.stdout.strip())) > 1
    assert complete().stdout == complete(**EAGER).stdout == plain.stdout


@pytest.mark.standin
def test_text_is_the_cpus(complete):
    assert complete().stdout == complete("--device", "none", record=False).stdout


def test_graphs_match(complete):
    answer = compare(complete(**EAGER).report, complete().report)
    assert answer["verdict"] == "match", answer
    assert answer["coverage"]["unchecked"] == 0
    assert not Recording(complete(**EAGER).report).of_type("replay")
    assert len(Recording(complete().report).of_type("replay")) == 7


def test_lost_update_is_found(complete):
    answer = compare(complete(**EAGER).report, complete(**LOST_UPDATE).report)
    assert answer["verdict"] == "diverged", answer
    root = answer["findings"][0]
    # This converts the attention mask, and is the first kernel whose size has changed.
    assert (root["replay"], root["short_op"]) == (5, "cpy_scalar_contiguous"), root
