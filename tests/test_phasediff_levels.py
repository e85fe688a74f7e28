"""However little of the example is probed, its bug is no match and its fix is no divergence."""

import pytest

from harness import BUILD, compare

SERVE = BUILD / "examples/serve"
SETTINGS = [
    "LEVEL=digest",
    "LEVEL=trace",
    "EVERY=2",
    "EVERY=5",
    "STEPS=1",
    "STEPS=4-9",
    "STEPS=12-",
    "STEPS=1000",
    "KERNELS=*embed*",
    "KERNELS=*rms_norm*",
    "KERNELS=no_such_kernel",
]


def verdicts(gpu, setting, *arguments):
    """With the setting in both runs, in the eager one alone and in the replay alone."""
    name, value = setting.split("=")
    env = {f"PHASESHIM_{name}": value}
    eager, replay = (
        [gpu.record(SERVE, *arguments, *mode, env=given).report for given in (env, None)]
        for mode in (["--eager"], [])
    )
    return [compare(eager[e], replay[r])["verdict"] for e, r in ((0, 0), (0, 1), (1, 0))]


@pytest.mark.parametrize("setting", SETTINGS)
def test_bug_is_never_a_match(gpu, setting):
    assert "match" not in verdicts(gpu, setting, "--bug")


@pytest.mark.parametrize("setting", SETTINGS)
def test_fix_is_never_a_divergence(gpu, setting):
    assert "diverged" not in verdicts(gpu, setting)
