"""The checker that programs call, from C and from Python, with the preload and without."""

import os
import shlex
import subprocess

import pytest

from harness import BUILD, Recording, compare, program

SCENES = program("checker_scenes.py")
C_PROGRAM = program("phase_checker")

with_or_without = pytest.mark.parametrize("record", [False, True], ids=["alone", "preloaded"])


def failures(run):
    return [line for line in run.stderr.splitlines() if "FAIL" in line]


@with_or_without
@pytest.mark.parametrize("scene", ["flag_and_phase", "tags", "threads", "bad_arguments", "fork"])
def test_a_scene_holds_and_prints_nothing(gpu, scene, record):
    assert gpu.run(SCENES, scene, record=record, env={"PYTHONWARNINGS": "ignore"}).stderr == ""


@pytest.mark.standin
def test_a_checker_lives_on_the_chosen_device(gpu):
    assert gpu.run(SCENES, "second_device", env={"STANDIN_DEVICES": 2}).stderr == ""


@pytest.mark.standin
def test_a_graph_may_update_a_checker_on_another_device(gpu):
    assert gpu.record(SCENES, "capture_across_devices", env={"STANDIN_DEVICES": 2}).stderr == ""


def test_an_update_that_is_still_queued_at_exit_is_waited_for(gpu):
    run = gpu.record(SCENES, "violate_and_leave", env={"STANDIN_DELAY_MS": 500})
    assert (len(failures(run)), compare(run.report)["verdict"]) == (1, "hazard")


@pytest.mark.parametrize("scenes", ["violate_and_leave vanish", "only_arm"])
def test_a_checker_that_was_not_seen_to_check_does_not_pass(gpu, scenes):
    assert compare(gpu.record(SCENES, *scenes.split()).report)["verdict"] != "match"


def test_the_host_log_prints_each_update(gpu):
    assert gpu.run(SCENES, "log").stderr == (
        'phaseshim: phase checker "kv": caller="load" tag=1 expected=IDLE(0) next=LOADED(1)\n'
    )


@with_or_without
def test_a_mismatch_names_the_caller_and_the_phases(gpu, record):
    assert gpu.run(SCENES, "record", record=record).stderr == (
        'phaseshim: FAIL: phase checker "checker": caller="use" tag=2 expected=LOADED(1) next=9 '
        'actual=USED(2), set by "load" tag=1\n'
    )


def test_violations_past_the_hundredth_are_only_counted(gpu):
    run = gpu.record(SCENES, "many_violations")
    answer = compare(run.report)
    assert (len(failures(run)), len(answer["findings"]), answer["violations"]) == (100, 100, 250)


@pytest.mark.standin
def test_each_call_is_one_launch_and_no_wait(gpu):
    one, ten = gpu.run(SCENES, "one_update").counters, gpu.run(SCENES, "ten_updates").counters
    assert (ten["launches"] - one["launches"]) == 9 * 3
    assert (ten["synchronisations"], ten["copies"]) == (one["synchronisations"], one["copies"])


@with_or_without
@pytest.mark.parametrize("then", ["exit", "reset"])
def test_a_trap_fails_the_next_synchronisation_and_its_line_survives(gpu, record, then):
    run = gpu.run(C_PROGRAM, then, record=record, check=False)
    assert (run.status, run.stdout.splitlines()[-2:]) == (3, [b"replay 2: 0", b"replay 3: 710"])
    (line,) = failures(run)
    assert 'caller="load" tag=1 expected=0 next=LOADED(1) actual=LOADED(1)' in line
    assert line.endswith('set by "stray" tag=3')
    if record:
        (finding,) = compare(run.report)["findings"]
        assert (finding["cause"], finding["machine"]) == ("phase-violation", "kv")
        assert (finding["op"], finding["tag"], finding["replay"]) == ("load", 1, 3)
        assert (finding["origin"]["op"], finding["origin"]["replay"]) == ("stray", 2)


@pytest.mark.parametrize("level", ["values", "trace", "off"])
def test_record_and_continue(gpu, level):
    run = gpu.record(C_PROGRAM, "record", env={"PHASESHIM_LEVEL": level})
    assert run.stdout == gpu.run(C_PROGRAM, "record").stdout
    assert run.stdout.splitlines()[-1] == b"phase 0, enabled 1, violations 1"
    assert len(failures(run)) == 1
    if level != "off":
        assert [finding["replay"] for finding in compare(run.report)["findings"]] == [3]


def test_a_clean_run_passes_and_the_checkers_own_work_is_no_operation(gpu):
    run = gpu.record(C_PROGRAM, "fixed")
    assert {op["name"] for op in Recording(run.report).operations} == {"upload", "increment"}
    assert compare(run.report)["verdict"] == "match"


@pytest.mark.pytorch
@with_or_without
def test_pytorch_graphs_and_streams(gpu, record):
    assert not failures(gpu.run(SCENES, "torch_streams", record=record))


@pytest.mark.pytorch
@with_or_without
def test_a_graph_captured_earlier_traps_under_pytorch(gpu, record):
    run = gpu.run(SCENES, "torch_trap", record=record, check=False)
    (line,) = failures(run)
    assert run.status == 3
    assert 'caller="use" tag=2 expected=LOADED(1) next=IDLE(0) actual=IDLE(0)' in line
    if record:
        assert [finding["replay"] for finding in compare(run.report)["findings"]] == [4]


USER_PROGRAM = """
#include <phaseshim.h>
#include <stdio.h>

int main(void)
{
    phaseshim_checker *checker;
    int32_t phase;

    if (phaseshim_checker_create("mine", PHASESHIM_CURRENT_DEVICE, 0, 0, &checker) ||
        phaseshim_checker_update(checker, 0, 42, "main", NULL) ||
        phaseshim_checker_read(checker, NULL, &phase, NULL, NULL))
        return puts(phaseshim_error());
    printf("%d", (int)phase);
    return 0;
}
"""


@pytest.mark.checkout
@pytest.mark.parametrize("compiler", ["cc -xc -std=c99", "c++ -xc++"])
def test_an_installed_library_is_found_by_pkg_config(gpu, tmp_path, compiler):
    root, user = tmp_path / "root", tmp_path / "user"
    install = ["meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", root]
    subprocess.run(install, check=True)
    (described,) = root.rglob("phaseshim.pc")
    search = {"PKG_CONFIG_PATH": str(described.parent), "PKG_CONFIG_SYSROOT_DIR": str(root)}
    query = ["pkg-config", "--cflags", "--libs", "phaseshim"]
    flags = shlex.split(subprocess.check_output(query, env=os.environ | search, text=True))
    # A sanitized library leaves its runtime's symbols to the preload.
    flags.append("-Wl,--allow-shlib-undefined")
    build = [*compiler.split(), "-Wall", "-Wpedantic", "-Werror", "-", "-o", user, *flags]
    subprocess.run(build, input=USER_PROGRAM, text=True, check=True)
    assert gpu.run(user, env={"LD_LIBRARY_PATH": described.parents[1]}).stdout == b"42"
