"""Whatever happened to a recording, phasediff ends with a verdict or with one line of complaint."""

import json
import random

import pytest

from harness import BUILD, phasediff
from harness.mutation import mutate

pytestmark = pytest.mark.checkout

ROUNDS = 100


@pytest.mark.parametrize("level", ["values", "digest"])
def test_damaged_recordings_get_an_answer(gpu, tmp_path, level):
    originals = [
        gpu.record(BUILD / "examples/serve", "--bug", *mode, env={"PHASESHIM_LEVEL": level}).report
        for mode in (["--eager"], [])
    ]
    damaged, judged = tmp_path / "damaged.json", 0
    for seed in range(ROUNDS):
        reports, side, as_json = list(originals), seed % 2, seed % 4 < 2
        mutate(reports[side], damaged, random.Random(seed))
        reports[side] = damaged
        result = phasediff(*(["--json"] if as_json else []), *reports)
        assert result.returncode in (0, 1, 2), seed
        if result.stderr:
            assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1), seed
            assert "out of memory" not in result.stderr, seed
            continue
        verdict = json.loads(result.stdout)["verdict"] if as_json else result.stdout.split(":")[0]
        assert verdict == ("match", "diverged", "inconclusive")[result.returncode], seed
        judged += 1
    assert judged > ROUNDS // 4, "too few mutations get past the reader to test the rest"
