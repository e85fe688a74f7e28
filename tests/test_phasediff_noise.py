"""--noise: a second eager run sets what counts as noise, in both directions."""

import functools
import math

import pytest

from harness import BUILD, compare, phasediff
from harness.synthetic import SyntheticRun, values_of

HARMLESS = BUILD / "tests/harmless/harmless"
WAVE = [1.5 + math.sin(index) for index in range(32)]


def blamed(answer):
    assert answer["verdict"] == "diverged", answer
    return answer["findings"][0]["short_op"], answer["findings"][0]["replay"]


def refusal(*arguments):
    result = phasediff(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert len(result.stderr.splitlines()) == 1
    return result.stderr


@pytest.fixture
def record(gpu):
    """Gives the reports of two eager runs, the replay, and the replay with its bug."""

    def record_all(name, level="values", folders=False):
        def one(seed, mode):
            env = {"STANDIN_ATOMICS": seed, "PHASESHIM_LEVEL": level}
            if folders:
                env["PHASESHIM_OUTPUT"] = f"{gpu.folder}/run-{seed}/"
            return gpu.record(HARMLESS, name, *mode.split(), env=env).report

        modes = "eager", "eager", "replay", "replay bug"
        return [one(seed, mode) for seed, mode in enumerate(modes, 1)]

    return record_all


@pytest.mark.standin
@pytest.mark.parametrize("folders", [False, True])
def test_kernel_that_is_as_noisy_in_two_eager_runs_is_excused(record, folders):
    eager, second, replay, wrong = record("cancelling_sums", folders=folders)
    assert compare(eager, replay)["verdict"] == "diverged"
    assert compare("--noise", second, eager, replay)["verdict"] == "match"
    assert compare("--noise", second, replay, eager)["verdict"] == "match"
    assert blamed(compare("--noise", second, eager, wrong)) == ("sum_cancelling", 3)


@pytest.mark.parametrize("level", ["values", "digest"])
def test_slight_error_in_an_exact_kernel_is_found(record, level):
    eager, second, replay, wrong = record("slight_decay", level)
    assert compare(eager, wrong)["verdict"] == "match"
    assert blamed(compare("--noise", second, eager, wrong)) == ("decay", 3)
    assert compare("--noise", second, "--atol", "1e-4", eager, wrong)["verdict"] == "match"
    answer = compare("--noise", second, eager, replay)
    assert answer["verdict"] == "match", answer
    assert f"judged by the noise in {second}" in " ".join(answer["notes"])


def test_folder_with_other_ranks_is_refused(gpu, record):
    eager, _, replay, _ = record("slight_decay", folders=True)
    other = gpu.folder / "other"
    gpu.record(HARMLESS, "slight_decay", "eager", env={"RANK": 1, "PHASESHIM_OUTPUT": f"{other}/"})
    assert "has no counterpart in" in refusal("--noise", other, eager, replay)
    report = next(eager.glob("*.json"))
    assert "is not a folder" in refusal("--noise", report, eager, replay)


def test_run_without_probes_is_refused(gpu, record):
    eager, _, replay, _ = record("slight_decay")
    blind = gpu.record(HARMLESS, "slight_decay", "eager", env={"PHASESHIM_LEVEL": "trace"}).report
    assert "only 0 kernel launches were probed" in refusal("--noise", blind, eager, replay)


def jittered(error, values=WAVE):
    return [value * (1 + error * (-1) ** index) for index, value in enumerate(values)]


def model(run, noise=(0, 0, 0), other=0.0, request=1.0, grid=1, name="gather", choice=0):
    """`gather` has an error of `noise` in each step, and `scale` beside it one of `other`."""
    x, sums, scaled = (run.tensor("float32", 32) for _ in range(3))
    token = run.tensor("int64", 1)
    for step, error in enumerate(noise, 1):
        values = [step * request * value for value in WAVE]
        run.upload(x, values)
        with run.graph():
            run.kernel(name, {sums: jittered(error, values)}, x)
            run.kernel(name + "_scale", {scaled: jittered(other, values)}, x, grid=grid)
            run.kernel(name + "_pick", {token: [step + (choice if step == 3 else 0)]}, sums)
        for result in (sums, scaled, token):
            run.download(result)


@pytest.fixture
def report(tmp_path):
    def save(role, state="done", **settings):
        run = SyntheticRun(replaying=role == "replay", number=2 if role == "second" else None)
        run.state = state
        model(run, **settings)
        return run.save(tmp_path / f"{role}.json")

    return save


@pytest.fixture
def judge(report):
    def judge_runs(second, replay):
        return compare(
            "--noise", report("second", **second), report("eager"), report("replay", **replay)
        )

    return judge_runs


NOISY = {"noise": (0.01, 0.01, 0.01)}
synthetic = pytest.mark.checkout


@synthetic
def test_noise_past_the_ceiling_is_excused_up_to_five_times(judge):
    assert judge(NOISY, {"noise": (0.04, 0.04, 0.04)})["verdict"] == "match"
    assert blamed(judge(NOISY, {"noise": (0.01, 0.07, 0.01)})) == ("gather", 2)


@synthetic
def test_one_kernels_noise_excuses_no_other(judge):
    assert blamed(judge(NOISY, {**NOISY, "other": 1e-6})) == ("gather_scale", 1)


@synthetic
def test_launch_that_was_quiet_by_chance_goes_by_its_other_steps(judge):
    assert judge({"noise": (0.01, 0, 0)}, {"noise": (0, 0, 0.01)})["verdict"] == "match"


@synthetic
def test_exact_kernel_may_round_differently_with_another_grid(judge):
    assert judge({}, {"other": 1e-6, "grid": 2})["verdict"] == "match"
    assert blamed(judge({}, {"other": 1e-3, "grid": 2})) == ("gather_scale", 1)


@synthetic
def test_token_that_flips_between_the_eager_runs_only_ends_the_measuring(judge):
    answer = judge({**NOISY, "choice": 1}, NOISY)
    assert answer["verdict"] == "match", answer
    assert "measured only up to step 3" in " ".join(answer["notes"])


@synthetic
@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"request": 1.001}, "they copy different data to the device"),
        ({"noise": (0, 0.6, 0)}, "in step 2, gather differs from"),
        ({"name": "scatter"}, "it has only 0 of the 9 kernel launches"),
        ({"noise": (0, 0)}, "has no counterpart"),
        ({"state": "busy"}, "is incomplete"),
    ],
)
def test_unfit_second_run_is_refused_with_the_cause(report, second, cause):
    path = report("second", **second)
    message = refusal("--noise", path, report("eager"), report("replay"))
    assert message.startswith(f"phasediff: --noise {path} is unfit: ")
    assert cause in message


@synthetic
def test_wrong_use_is_refused(report, tmp_path):
    eager, second, replay = map(report, ("eager", "second", "replay"))
    noise = functools.partial(refusal, "--noise")
    assert "it launches graphs" in noise(replay, eager, replay)
    assert "it is the same run as" in noise(eager, eager, replay)
    assert "needs both EAGER.json and REPLAY.json" in noise(second, replay)
    assert "--noise and --rtol" in noise(second, "--rtol", "0", eager, replay)
    assert "is a folder" in noise(tmp_path, eager, replay)
    assert "cannot read" in noise(tmp_path / "absent.json", eager, replay)
    values_of(second).unlink()
    assert "the values are missing" in noise(second, eager, replay)
