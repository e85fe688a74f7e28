"""What the headers leave open, asked of the driver. On a GPU the answers are printed at the end,
beside the stand-in's, and a test fails where the product relies on another."""

import re

import pytest

from harness import BUILD, REPO

SKIPPED = 77


def read_answers():
    """For each program and question: the stand-in's answer, and whether the product needs it."""
    text = (REPO / "tests/questions/answers.txt").read_text()
    return {
        name: {
            question: (answer, mark == "!")
            for mark, question, answer in re.findall(r"^([ !]) (.*): (.*)$", lines, re.MULTILINE)
        }
        for name, lines in re.findall(r"\[(\w+)\]\n([^[]*)", text)
    }


ANSWERS = read_answers()


@pytest.mark.parametrize("name", ANSWERS)
def test_the_driver_answers_as_assumed(gpu, log_answer, name):
    run = gpu.run(BUILD / "tests/questions" / name, check=False)
    if run.status == SKIPPED:
        pytest.skip("there is no libcupti.so.13")
    given = dict(line.rsplit(": ", 1) for line in run.stdout.decode().splitlines())
    for question, answer in given.items():
        assumed, _ = ANSWERS[name].get(question, ("not asked", False))
        remark = "" if answer == assumed else f" (the stand-in: {assumed})"
        log_answer(f"{name}, {question}: {answer}{remark}")
    assert run.status == 0, run.stderr
    needed = {
        question: answer
        for question, (answer, relied_on) in ANSWERS[name].items()
        if relied_on or not gpu.machine.real_gpu
    }
    assert {question: given.get(question) for question in needed} == needed
