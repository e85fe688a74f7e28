"""The manifest, and what the shim does when it has no image that it can trust."""

import hashlib
import json
import platform
import re

import pytest

from harness import BUILD, Recording, compare, program, validate_report
from harness.homes import Home

PIPELINE = program("pipeline")


@pytest.fixture
def home(tmp_path):
    return Home.copy_of_build(tmp_path / "home")


def probe_image(manifest):
    return next(image for image in manifest["images"] if image["name"] == "probe")


def test_describes_the_build_and_each_image():
    manifest = json.loads((BUILD / "manifest.json").read_text())
    assert manifest["schema"] == 1
    assert manifest["host"]["architecture"] == platform.machine()
    assert {"compiler", "device_compiler", "cuda_headers", "type"} <= manifest["build"].keys()
    assert {image["name"] for image in manifest["images"]} == {"probe", "checker", "trial"}
    for image in manifest["images"]:
        code = (BUILD / image["path"]).read_bytes()
        assert image["sha256"] == hashlib.sha256(code).hexdigest()
        assert f"\n.target {image['architecture']}\n".encode() in code
    assert (probe_image(manifest)["architecture"], probe_image(manifest)["minimum_driver"]) == (
        "sm_75",
        "12.4",
    )


def with_probes(*changes):
    """Lists the probe image once for each set of changed fields."""

    def damage(home):
        with home.manifest() as manifest:
            manifest["images"] = [probe_image(manifest) | change for change in changes]

    return damage


def with_fields(**fields):
    def damage(home):
        with home.manifest() as manifest:
            manifest.update(fields)

    return damage


def link_image(home):
    (home.folder / "kernels/probe.ptx").unlink()
    (home.folder / "kernels/probe.ptx").symlink_to(BUILD / "kernels/probe.ptx")


NEEDED = r"sm_\d+ with a driver for CUDA \d+\.\d+; the manifest has "
DAMAGES = {
    "newer-gpu": (
        with_probes({"architecture": "sm_990"}),
        rf"no probe image fits {NEEDED}kernels/probe.ptx \(ptx from sm_990 and CUDA 12.4\)",
    ),
    "newer-driver": (with_probes({"minimum_driver": "99.1"}), rf"no .*{NEEDED}.*CUDA 99.1\)"),
    "other-format": (with_probes({"format": "spirv"}), rf"no .*{NEEDED}.*\(spirv from"),
    "no-image": (with_probes(), rf"no probe image fits {NEEDED}none"),
    "ambiguous": (
        with_probes({}, {"path": "twin.ptx"}),
        rf"more than one probe image is the best for {NEEDED}kernels/probe.ptx .*, twin.ptx",
    ),
    "changed": (lambda home: home.append("kernels/probe.ptx"), "kernels/probe.ptx has changed"),
    "missing": (with_probes({"path": "kernels/gone.ptx"}), "kernels/gone.ptx is missing"),
    "dots": (with_probes({"path": "../home/kernels/probe.ptx"}), 'has ".."'),
    "absolute": (with_probes({"path": str(BUILD / "kernels/probe.ptx")}), "is absolute"),
    "link": (link_image, "kernels/probe.ptx is a symbolic link"),
    "no-manifest": (lambda home: (home.folder / "manifest.json").unlink(), "cannot read it"),
    "cut": (lambda home: (home.folder / "manifest.json").write_text('{"a": ['), "ends too early"),
    "not-an-object": (lambda home: (home.folder / "manifest.json").write_text("[]"), '"schema"'),
    "schema": (with_fields(schema=2), "line 2: it has schema 2, and this version reads 1"),
    "version": (with_fields(version="0.0.1"), "it is of phaseshim 0.0.1"),
    "host": (with_fields(host={"architecture": "s390x"}), "it is for s390x hosts"),
    "no-host": (with_fields(host=None), '"architecture" must be a string'),
    "no-list": (with_fields(images=7), '"images" must be a list'),
    "bad-sm": (with_probes({"architecture": "75"}), 'must be like "sm_75"'),
    "bad-driver": (with_probes({"minimum_driver": "12"}), 'must be like "12.4"'),
    "bad-hash": (with_probes({"sha256": "00"}), "must be 64 lowercase hex digits"),
}


@pytest.fixture(scope="module")
def healthy(module_gpu):
    return module_gpu.record(PIPELINE, "eager"), module_gpu.run(PIPELINE, "replay")


@pytest.mark.parametrize(("damage", "said"), DAMAGES.values(), ids=DAMAGES)
def test_without_an_image_it_says_why_traces_and_never_passes(gpu, home, healthy, damage, said):
    eager, plain = healthy
    damage(home)
    run = home.record(gpu, PIPELINE, "replay")

    assert run.stdout == plain.stdout
    (message,) = run.stderr.splitlines()
    assert re.search(said, message)
    assert "Recording at the trace level" in message
    validate_report(run.report)
    assert json.loads(run.report.read_text())["run"]["settings"]["level"] == "trace"
    assert Recording(run.report).operations
    for verdict in compare(eager.report, run.report), compare(run.report):
        assert verdict["verdict"] == "inconclusive"
        assert "it fell back to the trace level" in json.dumps(verdict)


def test_takes_the_newest_architecture_that_fits(gpu, home, healthy):
    broken = {"path": "kernels/trial.ptx"}
    with_probes(
        broken | {"architecture": "sm_50"},
        broken | {"architecture": "sm_50"},
        {},
        broken | {"architecture": "sm_70"},
        broken | {"architecture": "sm_990"},
        broken | {"minimum_driver": "99.0"},
    )(home)
    run = home.record(gpu, PIPELINE, "replay")
    assert run.stderr == ""
    assert compare(healthy[0].report, run.report)["verdict"] == "match"


RULES = {
    "schema": 1,
    "machines": [
        {
            "name": "any",
            "initial": "a",
            "transitions": [{"on": {"kernel": "*"}, "expect": "a", "next": "a"}],
        }
    ],
}


@pytest.mark.standin
@pytest.mark.parametrize(
    "command",
    [
        "pipeline eager async",
        "pipeline replay async",
        "graph_shapes child",
        "graph_edits update",
        "released_memory unmap",
        "foreign_stream",
        "context_reset release",
    ],
)
def test_without_an_image_nothing_of_the_shims_is_launched(gpu, home, tmp_path, command):
    name, *arguments = command.split()
    with_probes()(home)
    (tmp_path / "rules.json").write_text(json.dumps(RULES))
    plain = gpu.run(program(name), *arguments)
    run = home.record(gpu, program(name), *arguments, PHASESHIM_RULES=tmp_path / "rules.json")
    assert run.stdout == plain.stdout
    assert run.stderr.count("phaseshim: ") == 1
    assert Recording(run.report).state == "done"
    assert run.counters["kernels"] == plain.counters["kernels"]
