"""A verdict says what it could not see, and the second run that it asks for sees it."""

import pytest

from harness import BUILD, compare, phasediff, program, screen
from harness.inspecting import dumped, listed, refusal, variables_in

SERVE = BUILD / "examples/serve"
SERVE_MODES = (["--bug", "--eager"], ["--bug"])


def record_both(gpu, command, modes, settings):
    """`settings` has the variables for each run."""
    return [
        gpu.record(*command, *mode, env=env).report
        for mode, env in zip(modes, settings, strict=True)
    ]


def asked_for(answer, kept=None):
    return [(kept or {}) | variables_in(answer["second_run"][run]) for run in ("eager", "replay")]


@pytest.mark.parametrize(
    ("command", "reader", "writer"),
    [
        pytest.param([program("large_cache")], "take", "put", id="base"),
        pytest.param([program("large_cache"), "inner=4096"], "take", "put", id="inner"),
        pytest.param(
            [program("large_cache.py")], "reduce", "Fill", id="pytorch", marks=pytest.mark.pytorch
        ),
    ],
)
def test_watch_names_the_writer_of_a_tensor_too_large_to_probe(gpu, command, reader, writer):
    modes = ["eager"], ["replay"]
    limits = {"PHASESHIM_MAX_DIGEST": "64K"} if command[0].suffix == ".py" else {}
    first = record_both(gpu, command, modes, [limits] * 2)
    answer = compare(*first)
    assert reader in answer["findings"][0]["op"]
    assert "too large to probe" in answer["not_seen"]
    settings = asked_for(answer, limits)
    assert all("PHASESHIM_WATCH" in each for each in settings)
    assert limits | variables_in(screen(*first)) == settings[1]

    second = compare(*record_both(gpu, command, modes, settings))
    root = second["findings"][0]
    assert (second["verdict"], root["replay"]) == ("diverged", 2)
    assert writer in root["op"]
    assert "second_run" not in second


@pytest.mark.parametrize("inner", [0, 4096])
@pytest.mark.parametrize("watches", [(1, 2), (1, 1), (2, 2)])
def test_watch_raises_no_alarm_even_on_different_tensors(gpu, inner, watches):
    command = program("large_cache"), "fixed", f"inner={inner}"
    settings = [{"PHASESHIM_WATCH": watch} for watch in watches]
    answer = compare(*record_both(gpu, command, (["eager"], ["replay"]), settings))
    assert answer["verdict"] == "match"
    assert "second_run" not in answer


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"STEPS": "11-"}, "lies before the window of probed steps, which opens at step 11"),
        ({"LEVEL": "trace"}, "PHASESHIM_LEVEL=trace probes nothing"),
        ({"KERNELS": "*attend*|*attention*"}, "PHASESHIM_KERNELS did not select this kernel"),
        ({"RANGES": "absent"}, "PHASESHIM_RANGES did not select"),
        ({"GRAPHS": "9"}, "PHASESHIM_GRAPHS did not select its graph"),
        ({"ARM": "SIGUSR1"}, "which PHASESHIM_ARM=SIGUSR1 had not opened"),
        ({"LEVEL": "digest", "STEPS": "7-10"}, "only digests of its output were kept"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_origin_that_was_left_out_is_said_and_then_found(gpu, settings, why):
    settings = {f"PHASESHIM_{name}": value for name, value in settings.items()}
    first = record_both(gpu, [SERVE], SERVE_MODES, [settings] * 2)
    answer = compare(*first)
    assert answer["verdict"] == "diverged"
    assert why in answer["not_seen"]
    assert why in " ".join(screen(*first).split())

    second = compare(*record_both(gpu, [SERVE], SERVE_MODES, asked_for(answer, settings)))
    root = second["findings"][0]
    assert (root["short_op"], root["replay"], root["by_digests"]) == ("store_kv", 5, False)
    assert root["origin"]["op"] == "copy to device"


def test_full_recording_asks_for_no_second_run(gpu):
    answer = compare(*record_both(gpu, [SERVE], SERVE_MODES, [{}, {}]))
    assert not {"not_seen", "second_run"} & answer.keys()


def test_dropped_probes_get_a_ring_that_holds_them(gpu):
    command, modes = [program("backlog")], (["eager"], ["replay"])
    small = {"PHASESHIM_RING": "64K"}
    answer = compare(*record_both(gpu, command, modes, [small] * 2))
    assert answer["verdict"] == "inconclusive"
    assert (
        compare(*record_both(gpu, command, modes, asked_for(answer, small)))["verdict"] == "match"
    )


def test_variables_survive_a_shell(gpu):
    settings = {"PHASESHIM_STEP_KERNEL": "*sample*|it's a 'long' $glob " + "x" * 20}
    reports = record_both(gpu, [SERVE], SERVE_MODES, [settings | {"PHASESHIM_LEVEL": "trace"}] * 2)
    assert settings.items() <= variables_in(phasediff(*reports).stdout).items()


@pytest.mark.parametrize("arm", ["api", "start"])
@pytest.mark.parametrize("step", [1, 4])
def test_second_run_allows_for_a_program_that_arms_itself(gpu, arm, step):
    command = program("phase_script"), *["i", "p", "i", "p", "A", "i", "p", "i", "p"]
    settings = {"PHASESHIM_ARM": arm, "PHASESHIM_LEVEL": "trace"}
    first = gpu.record(*command, env=settings).report
    (op,) = listed(first, "--kind", "kernel", "--step", step)
    second = gpu.record(
        *command, env=settings | variables_in(refusal("dump", first, op["id"], "-"))
    )
    assert dumped(second.report, op["id"]).any()


@pytest.mark.parametrize("script", ["i p", "A i p"])
def test_run_that_was_never_armed_says_so(gpu, script):
    run = gpu.record(program("phase_script"), *script.split(), env={"PHASESHIM_ARM": "api"})
    notes = " ".join(compare(run.report)["notes"])
    assert ("was never armed (PHASESHIM_ARM=api)" in notes) == ("A" not in script)
