"""phasediff run and phasediff record."""

import json
import os
import shlex
import signal
import socket
import sys
from xml.etree import ElementTree

import pytest

from harness import PHASEDIFF, Recording, compare, phasediff, program
from harness.resaving import resave
from harness.running import (
    HANG,
    SHY_BUG,
    finish,
    free_port,
    model,
    request,
    scratch,
    start,
    survivors,
    wait_until,
)

PAIR = ("--eager", model(), "--replay", model("replay"))
BUGGY_PAIR = ("--eager", model(), "--replay", model("replay", "factor=4"))


def verdict(gpu, *arguments, status, env=None):
    run = finish(gpu, "run", "--json", *arguments, env=env)
    assert run.status == status, (run.stdout, run.stderr)
    return json.loads(run.stdout)


def trouble(gpu, *arguments):
    run = finish(gpu, *arguments)
    assert (run.status, run.stdout) == (2, b""), run.stderr
    return run.stderr


def test_a_match_is_quiet_and_leaves_nothing(gpu):
    run = finish(gpu, "run", *PAIR)
    assert (run.status, run.stderr) == (0, "")
    assert run.stdout.startswith(b"match: ")
    assert b"\033" not in run.stdout
    assert not list(scratch(gpu).iterdir())


def test_a_finding_keeps_its_recordings(gpu):
    run = finish(gpu, "run", *BUGGY_PAIR, "--html", "a.html", "--junit", "a.xml")
    (kept,) = scratch(gpu).iterdir()
    assert run.status == 1
    assert str(kept) in run.stderr
    assert run.stdout.decode() == phasediff(kept / "eager", kept / "replay").stdout
    assert "scale" in (gpu.folder / "a.html").read_text()
    assert ElementTree.parse(gpu.folder / "a.xml").find(".//failure") is not None


def test_options_reach_the_comparison(gpu):
    assert verdict(gpu, *BUGGY_PAIR, "--atol", "1000", status=0)["verdict"] == "match"


def test_a_second_eager_run_is_given_as_noise(gpu):
    pair = (*PAIR[:3], model("replay", "branches"))
    answer = verdict(gpu, *pair, "--eager-twice", "--keep", gpu.folder, status=0)
    eager, replay, noise = (gpu.folder / name for name in ("eager", "replay", "noise"))
    assert answer["ranks"] == compare("--noise", noise, eager, replay)["ranks"]
    assert answer["ranks"] != compare(eager, replay)["ranks"]


def test_several_processes(gpu):
    ranks = shlex.quote(str(program("ranks/ranks")))
    answer = verdict(
        gpu, "--eager", f"{ranks} exec eager", "--replay", f"{ranks} exec replay", status=0
    )
    assert [each["verdict"] for each in answer["ranks"]] == ["match", "match"]


def test_the_folder_may_have_any_name_and_the_command_may_move(gpu):
    kept = "100%p of a run"
    verdict(gpu, "--keep", kept, *PAIR[:3], "cd / && " + model("replay"), status=0)
    assert compare(gpu.folder / kept / "eager", gpu.folder / kept / "replay")["verdict"] == "match"


def test_an_old_recording_does_not_pass_for_a_new_one(gpu):
    verdict(gpu, "--keep", "kept", *PAIR, status=0)
    said = trouble(gpu, "run", "--keep", "kept", *PAIR[:3], "true")
    assert "the replay run wrote no report" in said


def test_other_files_are_not_cleared_away(gpu):
    own = gpu.folder / "replay/notes.txt"
    own.parent.mkdir()
    own.write_text("mine")
    assert "holds notes.txt" in trouble(gpu, "run", "--keep", ".", *PAIR)
    assert own.read_text() == "mine"


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda values: values.write_bytes(values.read_bytes() + b"x"), "values has changed"),
        (lambda values: values.unlink(), "rank-0.json.values is missing"),
        (lambda values: values.with_name("rank-1.json").touch(), "rank-1.json is extra"),
        (
            lambda values: values.symlink_to(values.rename(values.parents[1] / "moved")),
            "rank-0.json.values is a symbolic link",
        ),
    ],
)
def test_kept_values_are_checked(gpu, damage, complaint):
    verdict(gpu, "--keep", "kept", *PAIR, status=0)
    damage(gpu.folder / "kept/replay/rank-0.json.values")
    assert complaint in trouble(gpu, "kept/eager", "kept/replay")


def test_kept_recordings_may_be_compressed_and_are_still_checked(gpu):
    verdict(gpu, "--keep", "kept", *PAIR, status=0)
    for path in list(gpu.folder.glob("kept/replay/*")):
        resave(path, "gzip")
    assert finish(gpu, "kept/eager", "kept/replay").status == 0
    values = gpu.folder / "kept/replay/rank-0.json.values.gz"
    values.write_bytes(values.read_bytes() * 2)
    said = trouble(gpu, "kept/eager", "kept/replay")
    assert "rank-0.json.values.gz does not unpack to the file that is listed" in said


@pytest.mark.parametrize(
    ("eager", "replay", "complaint"),
    [
        ("echo no weights; exit 3", model("replay"), "status 3; it last printed:\n  no weights\n"),
        (model(), model("replay") + "; exit 1", "the replay run ended with status 1"),
        (model(), "exec " + model("replay", "abort"), "was ended by signal 6"),
        (model(), r"printf '\033[2J'; kill 0", "[2J"),
        (model(), "unset LD_PRELOAD; :", "wrote no report"),
    ],
)
def test_a_command_that_fails_is_no_match(gpu, eager, replay, complaint):
    said = trouble(gpu, "run", "--eager", eager, "--replay", replay, "--junit", "a.xml")
    assert complaint in said
    assert "\033" not in said
    assert ElementTree.parse(gpu.folder / "a.xml").find(".//error") is not None


def test_a_replay_run_that_fails_still_shows_its_finding(gpu):
    answer = verdict(gpu, *BUGGY_PAIR[:3], BUGGY_PAIR[3] + "; exit 1", status=1)
    assert answer["findings"][0]["short_op"] == "scale"


def test_a_replay_run_without_graphs_is_no_match(gpu):
    answer = verdict(gpu, "--eager", model(), "--replay", model("misspelled"), status=2)
    assert answer["reason"] == "the replay run launched no graph"


def test_an_eager_run_with_graphs_is_no_match(gpu):
    buggy = BUGGY_PAIR[3]
    answer = verdict(gpu, "--eager", f"{buggy} --misspelled", "--replay", buggy, status=2)
    assert answer["reason"].startswith("the eager run launched graphs too")


def test_a_few_graphs_in_the_eager_run_get_a_note(gpu):
    shared = "RANK=1 " + model("replay", "steps=1")
    eager, replay = (f"{command}; {shared}" for command in PAIR[1::2])
    answer = verdict(gpu, "--eager", eager, "--replay", replay, status=0)
    assert any(
        note.startswith("3 of the eager run's operations ran in") for note in answer["notes"]
    )


def test_only_branches_get_a_run_without_probes(gpu):
    trace = gpu.folder / "kept/trace"
    answer = verdict(gpu, "--keep", "kept", *PAIR[:3], model("replay", "branches"), status=0)
    assert Recording(trace / "rank-0.json").run["settings"]["level"] == "trace"
    assert "the host read the same in a replay run without probes" in answer["notes"]
    verdict(gpu, "--keep", "kept", *PAIR, status=0)
    assert not trace.exists()


def test_what_probes_hide_is_a_hazard(gpu):
    answer = verdict(gpu, *PAIR[:3], SHY_BUG, status=1)
    (finding,) = answer["findings"]
    assert answer["verdict"] == "hazard"
    assert (finding["cause"], finding["run"], finding["replay"]) == ("probe-effect", "trace", 1)
    assert finding["unprobed_value"] / finding["probed_value"] == pytest.approx(6 / 5)
    text = finish(gpu, "run", *PAIR[:3], SHY_BUG, "--junit", "a.xml", "--perfetto", "a.pb").stdout
    failure = ElementTree.parse(gpu.folder / "a.xml").find(".//failure")
    assert (failure.get("type"), failure.text) == ("hazard", text.decode())
    timeline = (gpu.folder / "a.pb").read_bytes()
    assert text.splitlines()[0] in timeline
    assert (b"unprobed (" in timeline, b"diverged" in timeline) == (True, False)
    assert text.startswith(b"hazard: probing changed what the host read, first in step 1")
    verdict(gpu, *PAIR[:3], SHY_BUG, "--no-trace", status=0)


@pytest.mark.standin
def test_a_real_race_never_matches_where_it_shows_without_probes(gpu):
    racy, right, shown = ("replay", "branches", "unjoined"), gpu.run(program("tiny_model")), 0
    for seed in range(4):
        env = {"STANDIN_SEED": seed}
        if gpu.run(program("tiny_model"), *racy, env=env).stdout != right.stdout:
            verdict(gpu, *PAIR[:3], model(*racy), status=1, env=env)
            shown += 1
    assert shown


def test_a_run_without_probes_that_fails_or_is_probed_is_no_match(gpu):
    branches = model("replay", "branches")
    said = trouble(gpu, "run", *PAIR[:3], branches + '; test "$PHASESHIM_LEVEL" != trace')
    assert "the replay run without probes ended with status 1" in said
    answer = verdict(gpu, *PAIR[:3], "PHASESHIM_LEVEL=digest " + branches, status=2)
    assert "sets PHASESHIM_LEVEL itself" in answer["reason"]


def server_pair(port, *words):
    return "--eager", model(f"port={port}"), "--replay", model(f"port={port}", "replay", *words)


@pytest.mark.parametrize("sign", ["--ready", "--ready-port", "--ready-text"])
def test_a_server_is_armed_once_it_is_ready(gpu, sign):
    port = free_port()
    value = {
        "--ready": f"bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port}'",
        "--ready-port": port,
        "--ready-text": "now listening",
    }[sign]
    client = f"{request(port)} && {request(port)}"
    verdict(gpu, *server_pair(port), sign, value, "--client", client, "--keep", "kept", status=0)
    recording = Recording(gpu.folder / "kept/replay/rank-0.json")
    probed = {op["step"] for op in recording.of_kind("kernel") if "in" in op}
    assert (recording.state, probed) == ("idle", {2, 3})


def test_a_servers_bug_is_found_and_its_idleness_is_no_match(gpu):
    port = free_port()
    options = ("--ready-port", port, "--client")
    pair = server_pair(port, "factor=4")
    answer = verdict(gpu, *pair, "--arm", "start", *options, request(port), status=1)
    assert answer["findings"][0]["short_op"] == "scale"
    assert "armed" in verdict(gpu, *server_pair(port), *options, "true", status=2)["reason"]


def test_a_server_or_client_that_fails_is_named(gpu):
    port = free_port()
    options = ("run", *server_pair(port), "--ready-port", port, "--client")
    assert "the client of the eager run ended with status 7" in trouble(gpu, *options, "exit 7")
    said = trouble(gpu, *options, request(port, "!") + "; sleep 1000")
    assert "the server of the eager run ended with status 1" in said
    said = trouble(gpu, *options, "true", "--eager", "exit 4")
    assert "ended with status 4 before it was ready" in said
    said = trouble(gpu, *options, "true", "--eager", "sleep 1000", "--time-limit", "0.3")
    assert "time limit of 0.3 s, while waiting for the server to be ready" in said
    with socket.create_server(("127.0.0.1", port)):
        assert f"port {port} is in use" in trouble(gpu, *options, "true")


def test_the_time_limit_ends_even_what_ignores_it(gpu):
    said = trouble(gpu, "run", "--replay", "trap '' TERM; " + HANG, "--time-limit", "2")
    assert "the replay run was stopped at its time limit of 2 s" in said
    assert not survivors(gpu.folder)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_a_signal(gpu, number):
    # A shell ignores SIGINT in what it starts with &, as it may have started these tests.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = start(gpu, "run", "--replay", HANG)
    signal.signal(signal.SIGINT, previous)
    wait_until((gpu.folder / "pids").exists)
    os.killpg(process.popen.pid, number)
    assert process.popen.wait() == -number
    if number == signal.SIGKILL:
        wait_until(lambda: not survivors(gpu.folder))
    else:
        assert not survivors(gpu.folder)
        assert not list(scratch(gpu).iterdir())


def on_terminal(gpu, *arguments, **env):
    spawn = "import pty, sys; pty.spawn(sys.argv[1:])"
    env = {"TERM": "xterm", "NO_COLOR": None, "TMPDIR": scratch(gpu), **env}
    return gpu.run(sys.executable, "-c", spawn, PHASEDIFF, *arguments, env=env).stdout


def test_a_terminal_gets_progress_and_colour(gpu):
    shown = on_terminal(gpu, "run", *PAIR)
    assert b"\r\033[Krecording the eager run" in shown
    assert b"\r\033[K\033[1;32mmatch\033[0m: " in shown
    assert b"\r\033[Kmatch: " in on_terminal(gpu, "run", *PAIR, NO_COLOR="1")
    assert b"\033" not in on_terminal(gpu, "run", *PAIR, TERM="dumb")
    shown = on_terminal(gpu, "absent.json")
    assert shown.startswith(b"\r\033[Kreading and comparing\r\033[Kphasediff: cannot read")


def test_record_leaves_the_command_its_streams_and_status(gpu):
    script = f'read -r word; echo "$word"; {model()} >/dev/null; exit 5'
    process = start(gpu, "record", "-o", "run.json", "--", "sh", "-c", script)
    process.popen.stdin.write(b"hello\n")
    run = process.wait(check=False)
    assert (run.status, run.stdout) == (5, b"hello\n")
    assert Recording(gpu.folder / "run.json").is_whole


def test_record_says_when_nothing_was_recorded(gpu):
    run = finish(gpu, "record", "-o", "run.json", program("tiny_model"), "--not-ours")
    assert (run.status, run.stderr) == (0, "")
    assert "wrote no report" in trouble(gpu, "record", "-o", "run.json", "true")
    run = finish(gpu, "record", "-o", "run.json", "./absent")
    assert run.status == 127
    assert "cannot run ./absent" in run.stderr


def test_record_takes_a_server(gpu):
    port = free_port()
    options = ("--ready-text", "now listening", "--client", request(port))
    run = finish(gpu, "record", "-o", "run/", *options, program("tiny_model"), f"port={port}")
    assert (run.status, len(run.stdout.splitlines())) == (0, 3)
    assert Recording(gpu.folder / "run/rank-0.json").of_type("arm")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("run --eager x", "give --eager 'CMD' --replay 'CMD'"),
        ("run --replay python serve.py", "'serve.py' belongs to no option"),
        ("run --replay ''", "the value of --replay is empty"),
        ("run --replay x --time-limit 0", "--time-limit takes seconds above 0"),
        ("run --replay x --client y", "--client needs exactly one of"),
        ("run --replay x --ready y", "needs --client"),
        ("run --replay x --ready-port 70000", "from 1 to 65535"),
        ("run --replay x --arm SIGINT", "SIGUSR1, SIGUSR2, start or api"),
        ("run --replay 'touch ran' --html .", "--html cannot write"),
        ("run --replay x --eager-twice", "--eager-twice needs --eager"),
        ("record -o", "-o needs a file"),
        ("record -o run.json", "give a report's name and a command"),
    ],
)
def test_bad_arguments(tmp_path, arguments, complaint):
    result = phasediff(*shlex.split(arguments), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert complaint in result.stderr
    assert not list(tmp_path.iterdir())
