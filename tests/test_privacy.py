"""Files that hold a program's data are its owner's alone, and hold nothing else of the owner's."""

import json
import os
import stat

import pytest

from harness import Recording, phasediff, program
from harness.running import finish, model

PIPELINE = program("pipeline")


@pytest.fixture(autouse=True)
def open_umask():
    previous = os.umask(0)
    yield
    os.umask(previous)


def mode(path):
    return stat.S_IMODE(path.lstat().st_mode)


def plant_link(path):
    victim = path.with_name("victim")
    victim.write_text("precious")
    path.symlink_to(victim)
    return victim


def test_a_recording_is_its_owners_alone_whatever_was_there(gpu):
    paths = [gpu.folder / "run.json", gpu.folder / "run.json.values"]
    for path in paths:
        path.write_text("old")
    with paths[0].open() as report, paths[1].open() as values:
        gpu.record(PIPELINE, env={"PHASESHIM_OUTPUT": "run.json"})
        assert report.read() == values.read() == "old"
    assert [mode(path) for path in paths] == [0o600, 0o600]
    assert Recording(paths[0]).is_whole


@pytest.mark.parametrize("name", ["rank-0.json", "rank-0.json.values"])
@pytest.mark.parametrize("output", ["rank-0.json", "./"])
def test_the_shim_writes_through_no_link(gpu, name, output):
    victim = plant_link(gpu.folder / name)
    run = gpu.record(PIPELINE, env={"PHASESHIM_OUTPUT": output})
    assert victim.read_text() == "precious"
    assert ("it is a symbolic link" in run.stderr) == name.endswith(".json")


def write_output(gpu, how, path):
    if how.startswith("check"):
        case = {"name": "model", "eager": model(), "replay": model("replay")}
        (gpu.folder / "suite.json").write_text(json.dumps({"schema": 1, "cases": [case]}))
        return finish(gpu, "check", "suite.json", "--update-baseline", how.split()[1], path).stderr
    reports = [gpu.record(PIPELINE, way).report for way in ("eager", "replay")]
    words = ("dump", reports[0], 5, path) if how == "dump" else (how, path, *reports)
    return phasediff(*words).stderr


@pytest.mark.parametrize(
    "how", ["--html", "--perfetto", "--junit", "dump", "check --junit", "check --markdown"]
)
def test_phasediffs_files_are_private_and_go_through_no_link(gpu, how):
    (gpu.folder / "old.npy").write_text("old")
    for name in "new.npy", "old.npy":
        assert write_output(gpu, how, gpu.folder / name) == ""
        assert mode(gpu.folder / name) == 0o600
    victim = plant_link(gpu.folder / "link.npy")
    assert "it is a symbolic link" in write_output(gpu, how, gpu.folder / "link.npy")
    assert victim.read_text() == "precious"
    (gpu.folder / "device.npy").symlink_to("/dev/null")
    assert "it is a symbolic link" in write_output(gpu, how, gpu.folder / "device.npy")


def test_kept_runs_and_logs_are_private(gpu):
    case = {"name": "model", "eager": model(), "replay": model("replay")}
    suite = gpu.folder / "suite.json"
    suite.write_text(json.dumps({"schema": 1, "cases": [case]}))
    assert finish(gpu, "check", suite, "--update-baseline", "--keep", "kept").status == 0
    files = [path for path in (gpu.folder / "kept").rglob("*.*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".values", ".log"}
    assert {mode(path) for path in files} == {0o600}


def test_only_the_shims_settings_and_the_rank_come_from_the_environment(gpu):
    names = ["HF_TOKEN", "CUDA_PLANTED", "PHASESHIM_PLANTED", "USER", "VLLM_API_KEY"]
    run = gpu.record(PIPELINE, env=dict.fromkeys(names, "planted-value") | {"RANK": 7})
    recording = Recording(run.report)
    assert "planted" not in run.report.read_text().lower()
    blobs = [recording.values.blob(op["args"]).values for op in recording.of_kind("kernel")]
    assert blobs
    assert not any(b"planted" in blob for blob in blobs)
    assert recording.run["rank"] == 7


# Made up, in the forms that real ones have.
SECRET_WORDS = [
    ("--api-key one two --port 80", "--api-key <hidden> <hidden> --port 80"),
    ("--hf-token=one --password -one --x", "--hf-token=<hidden> --password <hidden> --x"),
    ("--no-auth --y HF_TOKEN=one", "--no-auth --y HF_TOKEN=<hidden>"),
    ("db.clientSecret=one", "db.clientSecret=<hidden>"),
    ("s3://name:one@bucket/x s3://bucket/a@b", "s3://<hidden> s3://bucket/a@b"),
    ("db://name:o/ne@host/x http://host:80/x", "db://<hidden> http://host:80/x"),
    ("--api-keys one,two --user name:one --x", "--api-keys <hidden> --user <hidden> --x"),
    ("model?a=1&sig=one", "model?a=1&sig=<hidden>"),
    (f"hf_{'x' * 30} --z=sk-{'x' * 30} hf_home", "<hidden> --z=<hidden> hf_home"),
    ('{"n":1,"api_key":"one"}', '{"n":1,"api_key":<hidden>'),
    ("--max-tokens 9 --tokenizer gpt2 keyboard=us", "--max-tokens 9 --tokenizer gpt2 keyboard=us"),
]
SECRET_SCRIPTS = [
    ("serve --token one; ls", "serve --token <hidden>"),
    ("Authorization: Basic one", "Authorization:<hidden>"),
    ("send Bearer one", "send Bearer <hidden>"),
    ("the key to it", "the key to it"),
]


def test_secret_looking_arguments_are_left_out(gpu):
    given, kept = (
        [word for pair in SECRET_WORDS for word in pair[side].split()]
        + [pair[side] for pair in SECRET_SCRIPTS]
        for side in (0, 1)
    )
    assert Recording(gpu.record(PIPELINE, *given).report).run["command"][1:] == kept


def test_a_baseline_leaves_them_out_too(gpu):
    case = {"name": "model", "eager": f"HF_TOKEN=planted {model()}"}
    case["replay"] = model("replay", "--api-key", "planted")
    (gpu.folder / "suite.json").write_text(json.dumps({"schema": 1, "cases": [case]}))
    assert finish(gpu, "check", "suite.json", "--update-baseline").status == 0
    stored = (gpu.folder / "suite.baseline/cases/model.json").read_text()
    assert "planted" not in stored
    assert "replay --api-key <hidden>" in stored
    assert finish(gpu, "check", "suite.json").status == 0


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2J\a\r\x7f", "?[2J???"),
        ("\x9b2J\udc9b2J", "??2J?2J"),
        ("a\u202eb\u2028", "a???b???"),
        ("\udcc0\udc9b\udce2\udc80", "????"),
        ("größe 模型", "größe 模型"),
    ],
)
def test_no_control_character_reaches_the_terminal_in_the_shims_messages(gpu, text, shown):
    run = gpu.record(PIPELINE, env={"PHASESHIM_EVERY": text})
    assert f"PHASESHIM_EVERY={shown} is not valid" in run.stderr
