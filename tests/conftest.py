"""The fixtures and markers of the whole-program tests. The API is described in harness/."""

import contextlib
import os

import pytest

from harness import BUILD, Gpu
from harness.machine import Machine
from harness.paths import IN_CHECKOUT

MACHINE = pytest.StashKey[Machine]()


def pytest_addoption(parser):
    parser.addoption("--real-gpu", action="store_true", help="use the GPU, not the stand-in")
    parser.addoption(
        "--exhaustive", action="store_true", help="try every case, not a seeded sample"
    )


def pytest_configure(config):
    config.stash[MACHINE] = Machine.detect(config.getoption("--real-gpu"))


def pytest_report_header(config):
    machine = config.stash[MACHINE]
    return [
        f"gpu: {'real' if machine.real_gpu else 'stand-in'}",
        f"build: {BUILD}{' (ASan)' if machine.asan_runtime else ''}",
        f"pytorch: {machine.pytorch_python or 'none'}",
    ]


def pytest_collection_modifyitems(config, items):
    unavailable = {"standin": config.stash[MACHINE].real_gpu, "checkout": not IN_CHECKOUT}
    unavailable["in_process"] = unavailable["volume"] = bool(config.stash[MACHINE].asan_runtime)
    unavailable["exhaustive"] = not config.getoption("--exhaustive")

    def applies(item):
        return not any(unavailable.get(marker.name) for marker in item.iter_markers())

    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


def pytest_runtest_setup(item):
    machine = item.config.stash[MACHINE]
    if item.get_closest_marker("pytorch") and not machine.pytorch_python:
        if os.environ.get("CI") == "true":
            pytest.fail(machine.how_to_get_pytorch, pytrace=False)
        pytest.skip(machine.how_to_get_pytorch)
    for marker in item.iter_markers("needs"):
        for module in marker.args:
            if reason := machine.lacks(module):
                machine.do_without(reason)


@pytest.fixture
def gpu(pytestconfig, tmp_path):
    with contextlib.closing(Gpu(pytestconfig.stash[MACHINE], tmp_path)) as runner:
        yield runner


@pytest.fixture(scope="module")
def module_gpu(pytestconfig, tmp_path_factory):
    """For runs that several tests share. Give those tests one `xdist_group`."""
    folder = tmp_path_factory.mktemp("shared")
    with contextlib.closing(Gpu(pytestconfig.stash[MACHINE], folder)) as runner:
        yield runner


@pytest.fixture
def log_answer(request):
    """Takes a line that is printed after the tests, on a real GPU or with --verbose."""
    return lambda line: request.node.user_properties.append(("answer", line))


def pytest_terminal_summary(terminalreporter, config):
    reports = [*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed")]
    lines = [line for report in reports for key, line in report.user_properties if key == "answer"]
    if lines and (config.stash[MACHINE].real_gpu or config.getoption("verbose") > 0):
        terminalreporter.section("answers")
        for line in sorted(lines, key=lambda line: line.split(",")[0]):
            terminalreporter.line(line)
