"""A bad variable or output path gets one line, and the program runs on."""

import pytest

from harness import Recording, floats, printed, program

ROUTES = program("routes")


def complaint(gpu, env):
    run = gpu.record(ROUTES, env=env)
    assert printed(run) == [floats(range(2, 202, 2))]
    (line,) = run.stderr.splitlines()
    assert line.startswith("phaseshim: ")
    return run, line


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("PHASESHIM_LEVEL", "everything", "values, digest, trace or off"),
        ("PHASESHIM_EVERY", "0", "a whole number from 1"),
        ("PHASESHIM_RECHECK", "0", "a whole number from 1"),
        ("PHASESHIM_WHEN_FULL", "block", "drop or wait"),
        ("PHASESHIM_STEPS", "9-3", "steps counted from 1"),
        ("PHASESHIM_ADAPTER", "jax", "auto or off"),
        ("PHASESHIM_SIGNATURES", "ptx", "auto or off"),
        ("PHASESHIM_CUPTI", "yes", "auto, timing or off"),
        ("PHASESHIM_RING", "1K", "a size from 64K to 2G"),
        ("PHASESHIM_DISK", "-1", "a size from 64K"),
        ("PHASESHIM_MAX_DIGEST", "2G", "a size from 1K to 1G"),
        ("PHASESHIM_MAX_VALUES", "lots", "a size up to 1G"),
    ],
)
def test_bad_variable_is_named_and_replaces_an_earlier_report(gpu, name, value, advice):
    earlier = gpu.record(ROUTES).report
    run, line = complaint(gpu, {name: value, "PHASESHIM_OUTPUT": earlier})
    assert f"{name}={value} is not valid; use {advice}" in line
    recording = Recording(run.report)
    assert (recording.state, recording.operations) == ("lost", [])
    assert name in recording.gaps[0]


def test_a_value_with_a_newline_and_stray_bytes_still_takes_one_line(gpu):
    run, line = complaint(gpu, {"PHASESHIM_EVERY": "1\n\udcff%s" + "x" * 2000})
    assert "PHASESHIM_EVERY=1?" in line
    assert Recording(run.report).state == "lost"


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ("file/folder/", "Not a directory"),
        ("file/report.json", "Not a directory"),
        ("folder", "folder.values: "),
        ("link", "it is a symbolic link"),
        ("/dev/null", "it is not a regular file"),
        pytest.param("x" * 5000, "File name too long", id="long"),
    ],
)
def test_unwritable_output_is_named(gpu, output, reason):
    (gpu.folder / "folder.values").mkdir()
    (gpu.folder / "file").write_text("precious")
    (gpu.folder / "link").symlink_to("file")
    _, line = complaint(gpu, {"PHASESHIM_OUTPUT": output})
    assert all(text in line for text in (output[:100], reason, "set PHASESHIM_OUTPUT"))
    assert (gpu.folder / "file").read_text() == "precious"


def test_closed_standard_streams_do_not_lead_into_the_report(gpu):
    run = gpu.record("sh", "-c", 'exec "$0" <&- >&- 2>&-', ROUTES)
    assert Recording(run.report).is_whole
