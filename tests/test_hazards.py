"""Hazards that one report shows, and the harmless programs that look like them."""

import json

import pytest

from harness import REPO, compare, phasediff, program, validate_report

TRACE = {"PHASESHIM_LEVEL": "trace"}
DIGEST = {"PHASESHIM_LEVEL": "digest"}
NO_SIGNATURES = {"PHASESHIM_SIGNATURES": "off"}
UPLOAD = "copy to device"

# What these programs do is undefined, and on a GPU need not get as far as the hazard.
pytestmark = pytest.mark.standin

# The cause, the operation, the origin, the first replay and the number of replays.
HAZARDS = {
    "escape": ("not-captured", "add", "scale", 1, 3),
    "freed": ("freed-memory", "scale", "free", 2, 2),
    "freed_before_instantiation": ("freed-memory", "scale", "free", 1, 3),
    "unmapped": ("freed-memory", "scale", "unmap", 2, 1),
    "pinned_source": ("stale-host-source", UPLOAD, "host free", 2, 2),
    "stack_source": ("stale-host-source", UPLOAD, "function return", 1, 3),
    "heap_source": ("stale-host-source", UPLOAD, "host free", 2, 1),
    "heap_source size=4000": ("stale-host-source", UPLOAD, "host free", 2, 1),
    "unloaded": ("destroyed-resource", "scale", "module unload", 2, 1),
    "unloaded library": ("destroyed-resource", "scale", "library unload", 2, 1),
    "destroyed_event": ("destroyed-resource", "event record", "event destroy", 2, 1),
    "race_with_reader": ("race", "add", "scale", 1, 3),
    "race_with_memset": ("race", "scale", "memset", 1, 3),
}
HARMLESS = [
    *(f"{scene} safe" for scene in HAZARDS),
    "constant_set_in_capture",
    "prefetch_in_capture",
    "ghosts",
    "parts_by_index",
    "overflow nan",
    "overflow mask",
    "overflow from=60 to=100",
]


def record(gpu, scene, env=None, check=True):
    return gpu.record(program("hazards"), *scene.split(), env=env, check=check).report


def hazard_scenes():
    """A sanitizer has its own heap and stack, and stops a program that reads dead parts of them."""
    return [
        pytest.param(scene, marks=[pytest.mark.volume] if scene[:4] in ("heap", "stac") else [])
        for scene in HAZARDS
    ]


def summary(finding):
    origin = finding["origin"] and finding["origin"]["short_op"]
    return finding["cause"], finding["short_op"], origin, finding["replay"], finding["replays"]


@pytest.mark.parametrize("scene", hazard_scenes())
@pytest.mark.parametrize("env", [None, TRACE], ids=["values", "trace"])
def test_hazard_is_found_in_one_report(gpu, scene, env):
    if env and scene == "race_with_memset":
        pytest.skip("only a probe shows which part of the buffer the kernel writes")
    # In about one run of twenty, another thread's malloc takes a large block before the launch.
    for _ in range(5 if scene == "heap_source size=4000" else 1):
        report = record(gpu, scene, env, check=False)
        answer = compare(report)
        if answer["findings"]:
            break
    validate_report(report)
    assert answer["verdict"] == "hazard", answer
    assert [summary(finding) for finding in answer["findings"]] == [HAZARDS[scene]]
    assert answer["findings"][0]["evidence"] and answer["findings"][0]["advice"]


@pytest.mark.parametrize("scene", HARMLESS)
def test_harmless_likeness_has_no_finding(gpu, scene):
    for env in (None, TRACE, NO_SIGNATURES):
        assert compare(record(gpu, scene, env))["findings"] == [], env


def test_hazard_stands_when_an_eager_run_agrees(gpu):
    answer = compare(record(gpu, "escape eager"), record(gpu, "escape"))
    assert answer["verdict"] == "hazard", answer
    assert answer["coverage"]["compared"] > 0
    assert [summary(finding) for finding in answer["findings"]] == [HAZARDS["escape"]]


def test_a_read_that_no_code_shows_is_only_a_note(gpu):
    answer = compare(record(gpu, "freed", NO_SIGNATURES))
    assert answer["findings"] == []
    assert any("was freed after replay 1" in note for note in answer["notes"])


def test_a_fault_settles_that_doubt(gpu):
    answer = compare(record(gpu, "unmapped", NO_SIGNATURES, check=False))
    assert [summary(finding) for finding in answer["findings"]] == [HAZARDS["unmapped"]]


def test_first_inf_that_reaches_the_host_is_named(gpu):
    report = record(gpu, "overflow")
    (finding,) = compare(report)["findings"]
    assert summary(finding) == ("unknown", "scale", None, 2, 1)
    assert finding["hazard"] == "not-finite"
    assert compare(record(gpu, "overflow"), report)["verdict"] == "match"


def test_inf_is_only_a_note_where_no_probe_saw_it_made(gpu):
    answer = compare(record(gpu, "overflow", TRACE))
    assert answer["findings"] == []
    assert any("no probe saw a node make it" in note for note in answer["notes"])


def test_text_gives_the_cause_the_evidence_and_the_repeats(gpu):
    result = phasediff(record(gpu, "freed", DIGEST))
    text = " ".join(result.stdout.split())
    assert result.returncode == 1
    assert text.startswith("hazard: scale uses freed memory in replay 2 (step 2)")
    assert "evidence It reads a buffer of 400 bytes that was freed after replay 1." in text
    assert "repeats in 2 replays, up to replay 3" in text


@pytest.mark.parametrize("change", [{"of": "planet"}, {"owner": -1}])
def test_a_damaged_release_is_refused(gpu, change):
    report = record(gpu, "freed")
    document = json.loads(report.read_text())
    next(each for each in document["records"] if each["t"] == "release").update(change)
    report.write_text(json.dumps(document))
    result = phasediff(report)
    assert result.returncode == 2
    assert f'has a bad "{next(iter(change))}"' in result.stderr


@pytest.mark.pytorch
def test_pytorch_hazards_name_their_lines(gpu):
    script = REPO / "tests/programs/torch_hazards.py"
    lines = script.read_text().splitlines()

    def remark(event):
        return lines[event["source"]["line"] - 1].partition("# ")[2]

    freed, nan = compare(gpu.record(script).report)["findings"]
    assert (freed["cause"], remark(freed), remark(freed["origin"])) == (
        "freed-memory",
        "read",
        "freed",
    )
    assert (freed["replay"], freed["replays"], freed["alike"]) == (11, 2, 1)
    assert (nan["hazard"], nan["replay"], remark(nan)) == ("not-finite", 9, "NaN")
    assert "sqrt" in nan["op"]
