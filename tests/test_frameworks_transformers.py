"""examples/generate.py runs a pretrained model: its text is right, and its planted bug is found."""

import functools
import re

import pytest

from harness import REPO, compare
from harness.paths import IN_CHECKOUT

pytestmark = [
    pytest.mark.pytorch,
    pytest.mark.needs("transformers"),
    pytest.mark.xdist_group("transformers"),
]

MODEL, PROMPT, TOKENS = "distilbert/distilgpt2", "In the beginning", 6
OFFLINE = {"HF_HUB_OFFLINE": 1}
CANNOT_RUN = 77


@pytest.fixture(scope="module")
def cpu_text(module_gpu):
    """This run also downloads the model, unless in a bundle, whose machine has no network."""
    command = (REPO / "tests/frameworks/cpu_generation.py", MODEL, PROMPT, TOKENS)
    run = module_gpu.run(*command, env={} if IN_CHECKOUT else OFFLINE, check=False)
    if run.status == CANNOT_RUN:
        module_gpu.machine.do_without(run.stdout.decode())
    assert run.status == 0, run.stderr
    return run.stdout


@pytest.fixture(scope="module")
def generate(module_gpu, cpu_text):
    @functools.cache
    def run_once(*options, record=True):
        return module_gpu.run(REPO / "examples/generate.py", *options, record=record, env=OFFLINE)

    return run_once


def test_text_is_the_cpus_with_and_without_the_shim(generate, cpu_text):
    assert len(cpu_text.split()) > len(PROMPT.split())
    assert generate(record=False).stdout == cpu_text
    assert generate().stdout == cpu_text
    assert generate("--eager").stdout == cpu_text


def test_captured_decode_step_matches(generate):
    answer = compare(generate("--eager").report, generate().report)
    assert answer["verdict"] == "match", answer
    assert answer["coverage"]["unchecked"] == 0


def test_stale_position_is_found(generate):
    answer = compare(generate("--eager").report, generate("--bug").report)
    assert answer["verdict"] == "diverged", answer
    root = answer["findings"][0]
    # The first replay reads the right position. In the second, the position's embedding is stale.
    assert (root["replay"], root["inputs"]) == (2, "differ"), root
    assert re.search("indexSelect|gather", root["op"]), root
    # The next position went into a new tensor, and the captured one was let go.
    assert (root["cause"], root["also_possible"][0]) == ("freed-memory", "stale-pointer"), root
    assert "CUDAFunctorOnSelf_add" in root["origin"]["op"], root
