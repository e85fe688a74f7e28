"""The man page, against each command's --help."""

import os
import re
import shutil
import subprocess

import pytest

from harness import BUILD, PHASEDIFF, REPO

pytestmark = pytest.mark.checkout

PAGE = BUILD / "install/phasediff.1"
OPTION = r"--[a-z][a-z-]*"


def output_of(*command):
    return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)


def section(heading):
    text = PAGE.read_text().replace(r"\-", "-")
    return re.search(rf"(?ms)^\.S[HS] {heading}\n(.*?)^\.S[HS] ", text)[1]


def test_every_command_has_a_section_with_an_entry_for_each_option():
    main_help = output_of(PHASEDIFF, "--help")
    commands = re.findall(r"(?m)^  ([a-z]+)  ", main_help)
    assert {"run", "record", "check", "doctor", "where", "list", "map"} <= set(commands)
    helps = {name: output_of(PHASEDIFF, name, "--help") for name in commands}
    for heading, text in (helps | {"DESCRIPTION": main_help}).items():
        terms = " ".join(re.findall(r"(?m)^\.TP\n(.*)", section(heading)))
        options = re.findall(rf"(?m)^  (?:-\w, )?({OPTION})", text)
        assert set(options) <= set(re.findall(OPTION, terms)), heading
        assert set(re.findall(OPTION, text)) <= set(re.findall(OPTION, section(heading))), heading


def test_every_variable_of_the_shims_is_there():
    read = set(re.findall(r'"(PHASESHIM_[A-Z_]+)"', (REPO / "shim/settings.c").read_text()))
    assert "PHASESHIM_LEVEL" in read
    assert read <= set(re.findall(r"(?m)^\.TP\n\\fB(\w+)", section("ENVIRONMENT")))


@pytest.mark.skipif(
    not shutil.which("mandoc") and os.environ.get("CI") != "true", reason="no mandoc"
)
def test_mandoc_finds_no_fault():
    assert output_of("mandoc", "-T", "lint", "-W", "warning", PAGE) == ""
