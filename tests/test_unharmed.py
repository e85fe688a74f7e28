"""A program does under the shim what it does alone, whatever it does to its own process."""

import os
import random
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, CORE, PRELOAD, Recording, floats, printed, program, record_unharmed
from harness.homes import Home

HABITS = program("habits")
PIPELINE = (program("pipeline"), "replay", "async", "steps=2")
COMPLAINS = {"PHASESHIM_EVERY": "bad"}


# Each runs with no argument and with "replay", but for these. A comma parts two runs.
ARGUMENTS = {
    "bypass": "plain, dead_stream, freed",
    "graph_lifetimes": ", download, kept",
    "graph_shapes": "branches, by-hand, child",
    "hazards": "escape, ghosts, unloaded safe",
    "lookups": "{plugin} errno",
    "memory_kinds": "own-pool",
    "phase_checker": ", record, reset",
    "phase_script": "sai [sa] g1 p x (sa) g2 d1 g1 p",
    "ranks/ranks": "threads replay",
    "released_memory": "free, free-async, unmap, revoke",
    "reloads": "{plugin}",
    "routes_and_memory/execs": "spawn, execve",
    "routes_and_memory/memory_sources": "registered",
    "routes_and_memory/rarer_transfers": "pitched, batches",
    "routes_and_memory/rarer_transfers_per_thread": "pitched, batches",
    "routes_and_memory/shared_memory": "ipc one-report",
}

LEFT_OUT = {
    "habits": "the tests below run each of its scenes both ways",
    "many_graphs": "it prints its own time and memory",
    "routes_and_memory/empty_calls": "test_real_drivers.py runs it both ways",
    "routes_and_memory/every_route": "the same",
    "routes_and_memory/held_entries": "the same",
    "routes_and_memory/held_entries_static": "the same",
}


def every_program():
    folder = BUILD / "tests/programs"
    found = {
        str(path.relative_to(folder))
        for path in [*folder.glob("*"), *folder.glob("*/*")]
        if path.is_file() and not path.suffix and os.access(path, os.X_OK)
    }
    return sorted(found - LEFT_OUT.keys())


def outcome(run):
    return run.status, run.stdout, re.sub(r"(?m)^phaseshim: .*\n", "", run.stderr)


@pytest.mark.standin
@pytest.mark.volume
@pytest.mark.parametrize("name", every_program())
def test_every_program_prints_and_ends_as_it_does_alone(gpu, name):
    for line in ARGUMENTS.get(name, ", replay").split(","):
        words = [word.format(plugin=program(f"{name}_plugin.so")) for word in line.split()]
        plain = gpu.run(program(name), *words, check=False)
        assert outcome(gpu.record(program(name), *words, check=False)) == outcome(plain)
        assert plain.status == 0 or name not in ARGUMENTS or plain.stdout


def assert_recorded_whole(run, recording, steps):
    assert run.stderr == ""
    assert recording.is_whole
    assert len(recording.of_kind("download")) == steps
    assert all(each.hex().encode() in run.stdout for each in recording.outputs("download"))


def test_a_fork_during_launches(gpu):
    run, recording = record_unharmed(gpu, HABITS, "fork")
    assert_recorded_whole(run, recording, 2)
    assert list(gpu.folder.glob("*.json")) == [run.report]


# A real driver does not survive it.
@pytest.mark.standin
def test_closing_every_descriptor_and_reusing_the_numbers(gpu):
    assert_recorded_whole(*record_unharmed(gpu, HABITS, "descriptors"), 3)


def test_a_relative_path_is_of_the_folder_where_the_program_started(gpu):
    start = gpu.folder / "100%p"
    start.mkdir()
    (start / "rules.json").write_text(
        '{"schema": 1, "machines": [{"name": "m", "initial": "a", "transitions": '
        '[{"on": {"kernel": "increment*"}, "expect": "a", "next": "a"}]}]}'
    )
    env = {"PHASESHIM_OUTPUT": "run.json", "PHASESHIM_RULES": "rules.json"}
    run, recording = record_unharmed(gpu, HABITS, "folder", env=env, cwd=start)
    assert_recorded_whole(run, recording, 2)
    assert recording.of_type("machine")


def test_a_relative_path_that_the_program_sets_is_of_the_folder_where_it_then_is(gpu):
    gpu.record(HABITS, "own-report")
    assert Recording(gpu.folder / "elsewhere/own.json").is_whole


def test_signals_that_interrupt_system_calls(gpu):
    assert_recorded_whole(*record_unharmed(gpu, HABITS, "signals"), 2)


def test_the_shims_threads_take_none_of_the_programs_signals(gpu):
    process = gpu.start(*PIPELINE, "idle", record=True, env={"PHASESHIM_CUPTI": "timing"})
    while process.read_line() != b"waiting\n":
        pass
    statuses = [
        path.read_text() for path in Path(f"/proc/{process.popen.pid}").glob("task/*/status")
    ]
    masks = re.findall(r"(?s)Name:\tphaseshim.*?SigBlk:\t(\w+)", "".join(statuses))
    catchable = set(range(1, 32)) - {signal.SIGKILL, signal.SIGSTOP}
    assert masks
    assert all(int(mask, 16) >> (number - 1) & 1 for mask in masks for number in catchable)


def test_a_signal_handler_that_ends_the_process_during_a_launch(gpu):
    record_unharmed(gpu, HABITS, "exit-in-handler", timeout=60)


# A real driver's launch may be a cancellation point.
@pytest.mark.standin
def test_a_thread_that_is_cancelled_during_a_launch(gpu):
    assert_recorded_whole(*record_unharmed(gpu, HABITS, "cancel", timeout=60), 2)


def test_a_thread_with_a_small_stack_that_starts_cuda_and_exits(gpu):
    assert_recorded_whole(*record_unharmed(gpu, HABITS, "thread-exit"), 3)


@pytest.mark.standin
def test_an_errno_and_a_dlerror_that_were_pending_still_are(gpu):
    run, _ = record_unharmed(gpu, HABITS, "errors")
    assert b"errno 33\n" in run.stdout
    assert b"/no/such/library.so: cannot open" in run.stdout


def test_closing_the_driver_and_opening_it_again(gpu):
    assert_recorded_whole(
        *record_unharmed(gpu, program("reloads"), program("reloads_plugin.so")), 3
    )


def test_a_second_preloaded_allocator(gpu):
    allocator = program("own_allocator.so")
    _, good = record_unharmed(gpu, *PIPELINE)
    for order in (allocator, PRELOAD), (PRELOAD, allocator):
        env = {"LD_PRELOAD": ":".join(map(str, order)), "PHASESHIM_OUTPUT": "run.json"}
        run = gpu.run(*PIPELINE, env=env)
        recording = Recording(gpu.folder / "run.json")
        assert_recorded_whole(run, recording, 2)
        assert recording.outputs("kernel") == good.outputs("kernel")


@pytest.mark.checkout
@pytest.mark.standin
def test_addresssanitizer_preloaded_first(gpu):
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    variables = f"LD_PRELOAD={runtime}:{PRELOAD}", "ASAN_OPTIONS=detect_leaks=0"
    run = gpu.run("env", *variables, *PIPELINE, env={"PHASESHIM_OUTPUT": "run.json"})
    assert_recorded_whole(run, Recording(gpu.folder / "run.json"), 2)


def test_a_program_with_its_own_cjson_zstd_and_libelf(gpu):
    run, recording = record_unharmed(gpu, program("own_libraries"))
    assert_recorded_whole(run, recording, 1)
    assert recording.of_type("source")[0]["function"]


@pytest.mark.checkout
def test_the_core_shares_no_library_but_libc_with_the_program():
    listing = subprocess.check_output(["readelf", "--dynamic", CORE], text=True)
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", listing)
    others = [
        name for name in needed if not re.match(r"ld-linux|lib(c|m|dl|pthread|\w+san)\.", name)
    ]
    assert not others, "add the functions that the core calls to shim/libraries/table.h"


def test_a_core_without_its_libraries_says_so(gpu):
    home = Home.copy_of_build(gpu.folder / "home")
    (home.folder / "libphaseshim-deps.so").unlink()
    run = home.record(gpu, *PIPELINE)
    (line,) = run.stderr.splitlines()
    assert "keep libphaseshim-deps.so beside libphaseshim.so" in line
    assert run.stdout == gpu.run(*PIPELINE).stdout


def test_a_limit_on_file_size_raises_no_signal(gpu):
    assert gpu.record(HABITS, "no-files").stdout == gpu.run(HABITS, "no-files").stdout


def test_a_stderr_whose_reader_has_gone_raises_no_signal(gpu):
    record_unharmed(gpu, HABITS, "break-stderr", env=COMPLAINS)


@pytest.mark.parametrize("script", ['exec "$0" open-file 2>&-', 'exec "$0" replace-stderr'])
def test_a_file_with_the_number_of_a_closed_stderr_gets_no_message(gpu, script):
    run, recording = record_unharmed(gpu, "sh", "-c", script, HABITS, env=COMPLAINS)
    assert run.stdout.endswith(b"\n0 bytes\n")
    assert recording.state == "lost"


def test_a_read_only_folder_gets_one_line(gpu):
    # Even root cannot write in the first.
    with tempfile.TemporaryDirectory() as own:
        Path(own).chmod(0o500)
        folder = "/proc/self" if os.geteuid() == 0 else own
        run = gpu.record(*PIPELINE, env={"PHASESHIM_OUTPUT": f"{folder}/run.json"})
    (line,) = run.stderr.splitlines()
    assert "set PHASESHIM_OUTPUT to a file in a writable folder" in line
    assert run.stdout == gpu.run(*PIPELINE).stdout


def test_sixteen_threads_that_launch_capture_and_destroy(gpu):
    run, recording = record_unharmed(gpu, program("crowd"))
    assert (run.stderr, recording.is_whole) == ("", True)
    assert printed(run)[-1] == floats(range(16_032, 16_132))


def observed(recording):
    return [
        (op["name"], [output[4] for output in op.get("out", [])]) for op in recording.operations
    ]


# Between them they reach graphs, their edits, the kinds of memory, copies, ranges and CUPTI.
ALLOCATING = [
    "pipeline replay async steps=1",
    "graph_edits update",
    "graph_edits setter",
    "graph_shapes child",
    "graph_transfer_edits",
    "released_memory unmap",
    "routes library",
    "context_reset reset",
    "nvtx_ranges",
    "phase_script [sa] g1 p d1 g1 p",
    "routes_and_memory/tensor_maps tiled",
    "routes_and_memory/memory_sources registered",
]


# With no cache, each run reads the kernels' code again.
FAILING = {"LD_PRELOAD": program("failing_allocator.so"), "XDG_CACHE_HOME": "/dev/null/none"}


def find_allocations(gpu):
    """For each site, a command that reaches it, and that command's good run."""
    reached = {}
    for number, line in enumerate(ALLOCATING):
        name, *words = line.split()
        listing = gpu.folder / f"sites-{number}"
        run = gpu.record(program(name), *words, env=FAILING | {"ALLOCATION_SITES": listing})
        for site in listing.read_text().split():
            reached.setdefault(site, ((program(name), *words), run))
    return reached


def harm_done(run, good_run):
    messages = run.stderr.count("phaseshim: ") - good_run.stderr.count("phaseshim: ")
    recording = run.report.exists() and run.report.stat().st_size and Recording(run.report)
    if (run.status, run.stdout) != (0, good_run.stdout):
        return f"status {run.status}, or other output"
    if messages > 1:
        return "too many messages"
    if not recording or recording.state == "lost":
        return None if messages else "it stopped with no message"
    if recording.is_whole and observed(recording) != observed(Recording(good_run.report)):
        return "the report looks whole and is not"
    return None


# Under ASan, its own allocator comes first.
@pytest.mark.standin
@pytest.mark.volume
def test_each_allocation_of_the_shims_own_may_fail(gpu, pytestconfig):
    reached = find_allocations(gpu)
    trials = [(site, onwards) for site in reached for onwards in (None, 1)]
    if not pytestconfig.getoption("--exhaustive"):
        trials = random.Random(1).sample(trials, 20)

    injected, harms = 0, []
    for site, onwards in trials:
        command, good_run = reached[site]
        env = FAILING | {"FAIL_SITE": site, "FAIL_ONWARDS": onwards}
        run = gpu.record(*command, env=env, check=False, timeout=60)
        injected += "failed\n" in run.stderr
        if harm := harm_done(run, good_run):
            harms.append(f"{site}, {onwards=}, {command[0].name}: {harm}")
    print(f"{injected} failures at {len(reached)} sites")
    assert not harms, "\n".join(harms)
    # Some sites are reached only with some timing.
    assert injected > 0.7 * len(trials)
