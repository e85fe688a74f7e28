"""Whatever happened to a recording, phasediff ends with a verdict or with one line of complaint."""

import json
import random

import pytest

from harness import BUILD, phasediff, program
from harness.mutation import mutate
from harness.reports import EXIT_STATUS

pytestmark = pytest.mark.checkout

ROUNDS = 100
SERVE, CORPUS = BUILD / "examples/serve", BUILD / "tests/corpus/corpus"
# The eager command, the replay's, and the level.
RUNS = {
    "values": ([SERVE, "--bug", "--eager"], [SERVE, "--bug"], "values"),
    "digest": ([SERVE, "--bug", "--eager"], [SERVE, "--bug"], "digest"),
    "around": ([CORPUS, "device_loop", "eager"], [CORPUS, "device_loop", "replay"], "values"),
    "threads": (
        *([program("ranks/ranks"), "threads", mode] for mode in ("eager", "replay")),
        "values",
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_damaged_recordings_get_an_answer(gpu, tmp_path, name):
    *commands, level = RUNS[name]
    originals = [
        gpu.record(*command, env={"PHASESHIM_LEVEL": level}).report for command in commands
    ]
    damaged, judged = tmp_path / "damaged.json", 0
    for seed in range(ROUNDS):
        reports, side, as_json = list(originals), seed % 2, seed % 4 < 2
        mutate(reports[side], damaged, random.Random(seed))
        reports[side] = damaged
        reports = [damaged] if seed % 6 == 5 else reports
        result = phasediff(*(["--json"] if as_json else []), *reports)
        assert result.returncode in (0, 1, 2), seed
        if result.stderr:
            assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1), seed
            assert "out of memory" not in result.stderr, seed
            continue
        verdict = json.loads(result.stdout)["verdict"] if as_json else result.stdout.split(":")[0]
        assert EXIT_STATUS[verdict] == result.returncode, seed
        judged += 1
    assert judged > ROUNDS // 4, "too few mutations get past the reader to test the rest"
