"""--html, as headless Chromium shows it."""

import contextlib
import json

import pytest

from harness import BUILD, compare, phasediff, pictured
from harness.browser import CHROMIUM, Browser
from harness.reports import EXIT_STATUS
from harness.running import SHY_BUG, finish, model
from harness.synthetic import record_pair

pytestmark = [pytest.mark.checkout, pytest.mark.xdist_group("browser")]

CHART = "#chart canvas"
HEAT_MAP = "#tensors-1 canvas"

# The box around a canvas's pixels of one of the style sheet's colours, and how many they are.
FIND_COLOUR = """((selector, name, left) => {
  const canvas = document.querySelector(selector);
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
  const wanted = [1, 3, 5].map((at) => parseInt(colour(name).slice(at, at + 2), 16));
  const box = { left: 1e9, right: -1, top: 1e9, bottom: -1, count: 0 };
  for (let i = 0; i < data.length; i += 4) {
    const [x, y] = [(i / 4) % canvas.width, Math.floor(i / 4 / canvas.width)];
    if (x < left || data[i + 3] < 255 || wanted.some((part, at) => data[i + at] !== part)) continue;
    [box.left, box.right] = [Math.min(box.left, x), Math.max(box.right, x)];
    [box.top, box.bottom] = [Math.min(box.top, y), Math.max(box.bottom, y)];
    box.count++;
  }
  return box;
})"""


@pytest.fixture(scope="module")
def browser(module_gpu, tmp_path_factory):
    if not CHROMIUM:
        module_gpu.machine.do_without("no chromium on PATH: run scripts/setup")
    with contextlib.closing(Browser(tmp_path_factory.mktemp("profile"))) as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    def show_page(*arguments, **how):
        result = phasediff("--html", tmp_path / "page.html", *arguments)
        assert result.stderr == ""
        browser.open(tmp_path / "page.html", **how)
        return result

    return show_page


def pixels(browser, selector, name, left=0):
    return browser.evaluate(f"{FIND_COLOUR}(...{json.dumps([selector, name, left])})")


def every(browser, selector, field="innerText"):
    found = f"[...document.querySelectorAll({json.dumps(selector)})]"
    return browser.evaluate(f"{found}.map((node) => node.{field})")


def tip_at(browser, selector, x, y):
    browser.mouse("Moved", selector, x, y)
    return browser.text("#tip")


def with_output(folder, eager, replay, shapes, dtype="float32"):
    def program(run):
        out = run.tensor(dtype, *run.either(*shapes))
        with run.graph():
            run.kernel("fill", {out: run.either(eager, replay)})
        run.download(out, len(eager))

    return record_pair(folder, program)


@pytest.mark.parametrize(
    ("verdict", "sections"),
    [
        ("match", "verdict chart hazards coverage sources"),
        ("diverged", "verdict chart route-1 tensors-1 hazards coverage sources"),
        ("hazard", "verdict hazards chart coverage sources"),
        ("inconclusive", "verdict chart route-1 tensors-1 hazards coverage sources"),
    ],
)
def test_page_says_what_the_terminal_does(browser, show, tmp_path, verdict, sections):
    reports = pictured.with_verdict(tmp_path, verdict)
    result = show(*reports)
    assert result.returncode == EXIT_STATUS[verdict]
    assert every(browser, "section", "id") == sections.split()
    assert browser.text(".badge").lower() == verdict

    text = " ".join(result.stdout.split())
    assert text.startswith(f"{verdict}: {browser.text('h1')}")
    assert all(line in text for line in every(browser, "#verdict dd"))
    labels = {line[2:14].strip() for line in result.stdout.splitlines()[1:]}
    assert set(every(browser, "#verdict dt")) == labels - {"", "coverage"}
    assert f"{compare(*reports)['coverage']['compared']} compared" in browser.text("#coverage")
    assert bool(pixels(browser, CHART, "wrong")["count"]) == (verdict == "diverged")


def test_verdict_shows_without_scripts(browser, show, tmp_path):
    result = show(*pictured.with_verdict(tmp_path, "diverged"), scripts=False)
    assert browser.text("#plain") == result.stdout


def test_error_is_on_a_log_scale(browser, show, tmp_path):
    def program(run):
        for error in (1e-13, 1e-7, 1e-1):
            out = run.tensor("float64", 1)
            with run.graph():
                run.kernel(f"off_by_{error}", {out: [1 + error * run.replaying]})
        run.download(out)

    show("--rtol", "1e-3", *record_pair(tmp_path, program))
    small = pixels(browser, CHART, "rounding")
    # Right of the line that marks the first wrong operation, only the copy to the host is drawn.
    large = pixels(browser, CHART, "wrong", left=browser.evaluate("innerWidth * 0.8"))
    lowest, middle, highest = small["bottom"] - 3, small["top"] + 3, large["top"] + 3
    assert lowest - middle == pytest.approx(middle - highest, abs=3)
    assert lowest - middle > 40
    assert "off_by_1e-07\nerror 1.0e-7" in tip_at(browser, CHART, small["right"] - 3, middle)


def test_path_runs_from_the_origin_to_the_host(browser, show, tmp_path):
    def program(run):
        x, aside, *layers = (run.tensor("float32", 2) for _ in range(14))
        for step in (1, 2):
            value = run.either(step, 1)
            if value == step:
                run.upload(x, [value, value])
            with run.graph():
                for n, (out, source) in enumerate(zip(layers, [x, *layers], strict=False)):
                    run.kernel(f"layer{n}", {out: [value + n, value]}, source)
                    if n == 1:
                        run.kernel("dead_end", {aside: [value, 9]}, out)
            run.download(layers[-1])

    show(*record_pair(tmp_path, program))
    origin, victim, spread, effect = every(browser, ".route > li")
    assert origin.startswith("Origin\ncopy to device\nin step 1, operation 1\n")
    assert victim.startswith("First wrong output\nlayer0\nin replay 2 (step 2)")
    assert spread.splitlines()[1:] == [
        *(f"layer{n}" for n in (1, 2, 3, 4)),
        "… 5 more …",
        *(f"layer{n}" for n in (10, 11)),
        "the shortest way; it reached 13 operations",
    ]
    assert effect.startswith("Reached the host\ncopy to host\n")
    assert every(browser, ".tensor:last-child td") == ["2", "2", "1", "1"]


@pytest.mark.parametrize("width", [1100, 360])
def test_single_slot_of_a_large_tensor_is_plain_to_see(browser, show, tmp_path, width):
    eager = [1.0] * (3 * 100 * 300)
    replay = eager.copy()
    replay[2 * 30000 + 25 * 300 + 75] = 3
    show(*with_output(tmp_path, eager, replay, [(3, 100, 300)] * 2), width=width)
    assert "1 of 90000 elements differs, within [2, 25, 75]." in browser.text("#tensors-1")
    grid = pixels(browser, HEAT_MAP, "blank")
    x = grid["left"] + (grid["right"] - grid["left"]) / 4
    y = grid["top"] + (grid["bottom"] - grid["top"]) * 3 / 4
    # The box takes in the tick below the grid.
    slot = pixels(browser, HEAT_MAP, "wrong", left=grid["left"])
    assert slot["count"] >= 49
    assert (slot["left"] + 3, slot["top"] + 3) == pytest.approx((x, y), abs=4)
    assert every(browser, "#tensors-1 td.differs") == ["1", "3"]


def test_padding_is_told_from_a_wrong_row(browser, show, tmp_path):
    eager = [1.0] * 48
    replay = [1.0] * 32 + [2.0] * 16 + [9.0] * 16
    show(*with_output(tmp_path, eager, replay, [(3, 16), (4, 16)]))
    text = browser.text("#tensors-1")
    assert "float32 [3, 16], and [4, 16] in the replay" in text
    assert "16 of 48 elements differ, within [2, :]." in text
    grid = pixels(browser, HEAT_MAP, "blank")
    row = (grid["bottom"] - grid["top"]) / 2
    assert [
        tip_at(browser, HEAT_MAP, grid["left"] + 5, grid["top"] + row * n + 9) for n in (1, 2, 3)
    ] == [
        "[1, 0]\nequal\neager 1, replay 1",
        "[2, 0]\nwrong: error 1\neager 1, replay 2",
        "[3, 0]\npadding: only the replay has it\nreplay 9",
    ]


def test_padding_inside_rows_shifts_nothing(browser, show, tmp_path):
    def program(run):
        out, total = run.tensor("int64", 2, run.either(3, 4)), run.tensor("int64", 1)
        with run.graph():
            run.kernel(
                "fill", {out: run.either([1, 2, 3, 4, 5, 2**62], [1, 2, 3, 8, 4, 5, 2**62 + 1, 9])}
            )
            run.kernel("sum", {total: [run.replaying]}, out)
        run.download(total)

    show(*record_pair(tmp_path, program))
    _, eager, replay = (row.split() for row in every(browser, "#tensors-1 tr"))
    absent = "\N{EN DASH}"
    assert eager == ["eager", "1", "2", "3", absent, "4", "5", str(2**62), absent]
    assert replay == ["replay", "1", "2", "3", "8", "4", "5", str(2**62 + 1), "9"]
    assert "within [1, 2]." in browser.text("#tensors-1")


def test_nan_and_rounding_are_told_apart(browser, show, tmp_path):
    eager = [1.0] * 64
    replay = [1.0000001] * 63 + [float("nan")]
    show(*with_output(tmp_path, eager, replay, [(4, 16)] * 2))
    assert "1 of 64 elements differs, within [3, 15]." in browser.text("#tensors-1")
    close, wrong = (pixels(browser, HEAT_MAP, name)["count"] for name in ("close", "wrong"))
    assert close > 40 * wrong > 0


def test_violations_are_folded(browser, show, tmp_path):
    show(*pictured.with_verdict(tmp_path, "hazard"))
    (entry,) = every(browser, "#hazards .entry")
    assert entry.startswith("phase-violation scale in replay 2 (step 2)")
    assert "expected idle, found stored, next stored" in entry
    assert "2 times, the last in replay 3 (step 3)" in entry


def test_hazard_is_listed_and_marked(browser, show, tmp_path):
    show(*pictured.with_freed_memory(tmp_path))
    (entry,) = every(browser, "#hazards .entry")
    assert entry.startswith("freed-memory scale in replay 2 (step 2)")
    assert "was freed" in entry
    assert "in 2 replays, up to replay 3" in entry
    assert pixels(browser, CHART, "doubt")["count"] > 0


def test_what_probes_hide_is_shown_as_a_hazard(browser, gpu):
    assert (
        finish(gpu, "run", "--eager", model(), "--replay", SHY_BUG, "--html", "a.html").status == 1
    )
    browser.open(gpu.folder / "a.html")
    assert browser.text(".badge") == "HAZARD"
    assert every(browser, "#verdict .chip") == ["probe-effect"]
    assert browser.text("h1").startswith("probing changed what the host read")
    _, probed, unprobed = (row.split()[:2] for row in every(browser, "#tensors-1 tr")[:3])
    assert (probed, unprobed) == (["probed", "5"], ["unprobed", "6"])
    assert every(browser, "section", "id")[:3] == ["verdict", "chart", "tensors-1"]
    assert "eager" not in browser.text("#tensors-1")


def test_each_finding_has_its_own_path_and_tensor(browser, show, tmp_path):
    def program(run):
        x, y, z = (run.tensor("float32", 2) for _ in range(3))
        for step in (1, 2):
            run.upload(x, [step, step])
            frozen = run.either(step, 1)
            with run.graph():
                run.kernel("scale", {y: [step * frozen] * 2}, x, scalar=frozen)
                run.kernel("shift", {z: [step + frozen + 4] * 2}, x, scalar=frozen + 4)
            run.download(y)
            run.download(z)

    show(*record_pair(tmp_path, program))
    assert "shift went wrong in replay 2" in browser.text("#verdict h2")
    assert every(browser, ".victim .name") == ["scale", "shift"]
    assert every(browser, "#tensors-1 td") == ["4", "4", "2", "2"]
    assert every(browser, "#tensors-2 td") == ["8", "8", "7", "7"]


def test_one_report(browser, show, tmp_path):
    show(pictured.with_frozen_scalar(tmp_path))
    assert every(browser, "#verdict .chip") == ["frozen-scalar"]
    assert "from a direct pass's" in browser.text("#chart")
    assert every(browser, "#tensors-1 td") == ["4.5", "7.5", "10.5", "3", "5", "7"]


def test_one_report_with_nothing_to_compare(browser, show, tmp_path):
    show(pictured.with_verdict(tmp_path, "match")[1])
    assert browser.text(".badge") == "INCONCLUSIVE"
    assert "No operation's output was compared." in browser.text("#chart")


def test_ranks_open_on_the_one_to_blame(browser, show, tmp_path):
    show(*pictured.with_ranks(tmp_path))
    assert every(browser, "#processes button") == [
        "rank 1 on device 0: diverged",
        "rank 0 on device 0: match",
        "rank 2 on device 0: match",
    ]
    assert browser.text(".badge") == "DIVERGED"
    browser.evaluate("document.querySelector('#processes button:last-child').click()")
    assert browser.text(".badge") == "MATCH"
    assert "replay/rank-2.json" in browser.text("#sources")
    assert pixels(browser, CHART, "equal")["count"] > 0


def test_digests_show_the_same_place_as_values(browser, show, gpu):
    places = {}
    for level in ("values", "digest"):
        reports = [
            gpu.record(BUILD / "examples/serve", *mode, env={"PHASESHIM_LEVEL": level}).report
            for mode in (["--bug", "--eager"], ["--bug"])
        ]
        show(*reports)
        assert ("Only digests were kept" in browser.text("#tensors-1")) == (level == "digest")
        places[level] = browser.evaluate("data.processes[0].findings[0].output.extents[0].ranges")
    assert places["values"]
    for first, last in places["values"]:
        assert any(begin <= first and last <= end for begin, end in places["digest"]), places


def test_names_stay_text(browser, show, tmp_path):
    show(*pictured.with_hostile_names(tmp_path))
    assert every(browser, "img") == []
    assert len(every(browser, "script")) == 2
    for part in ("#verdict", "#route-1", "#sources"):
        assert pictured.SPELLED in browser.text(part)
    assert pictured.MARKUP + r"\x1b[2J\x0a\x01" in browser.text("#hazards")
    wrong = pixels(browser, CHART, "wrong")
    assert pictured.SPELLED in tip_at(browser, CHART, wrong["left"], wrong["top"] + 60)


@pytest.mark.parametrize("dark", [False, True], ids=["light", "dark"])
def test_narrow_page_fits_and_its_text_has_contrast(browser, show, tmp_path, dark):
    show(*pictured.with_hostile_names(tmp_path), width=340, dark=dark)
    assert browser.evaluate("document.documentElement.scrollWidth") == 340

    def luminance(name):
        parts = [part / 255 for part in bytes.fromhex(browser.evaluate(f"colour('{name}')")[1:])]
        linear = [((part + 0.055) / 1.055) ** 2.4 for part in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    card = luminance("card")
    assert (card < 0.5) == dark
    for ink in map(luminance, ["ink", "faint", "wrong", "doubt", "good"]):
        assert max(ink, card) / min(ink, card) >= 4.5  # The level AA of WCAG.


@pytest.mark.volume
def test_100000_operations_make_a_small_page_that_zooms(browser, show, tmp_path):
    show(*pictured.with_many_steps(tmp_path, steps=1000, nodes=99))
    assert "100,000 operations" in browser.text("#sources")
    assert (tmp_path / "page.html").stat().st_size < 1 << 20
    assert len(every(browser, "*", "tagName")) < 500
    right = pixels(browser, CHART, "wrong")["right"]
    for _ in range(2):
        browser.mouse("Pressed", CHART, right - 15, 100)
        browser.mouse("Moved", CHART, right + 5, 100, held=True)
        browser.mouse("Released", CHART, right + 5, 100)
    line = pixels(browser, CHART, "wrong")
    assert line["left"] < right - 20
    tips = {tip_at(browser, CHART, x, 100) for x in range(line["left"], right, 20)}
    assert any("layer98" in tip and "operation 99999, in replay 1000" in tip for tip in tips), tips
