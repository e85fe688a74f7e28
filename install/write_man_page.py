"""Usage: write_man_page.py TEMPLATE RECORDING.md PHASEDIFF

Prints the man page. Its options come from the commands' own --help, so none can be left out.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

USAGE = re.compile(r"(?:Usage|   or): phasediff ?(.*)")
TERM = re.compile(r"  (\S+(?: \S+){0,3})  +(\S.*)")
VARIABLE = re.compile(r"^\| `(PHASESHIM_\w+)` \| (.*?) \| (.*) \|$", re.MULTILINE)


def escape(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return r"\&" + text if text.startswith(".") else text


def synopsis(help_text: str) -> list[str]:
    forms = [rf"\fBphasediff\fR {escape(form)}".strip() for form in USAGE.findall(help_text)]
    return "\n.br\n".join(forms).splitlines()


def body(help_text: str) -> list[str]:
    """Prose stays prose, two columns become a list, and other indented lines an example."""
    roff: list[str] = []
    last = "prose"
    for line in help_text.splitlines():
        if USAGE.match(line):
            continue
        if not line:
            last = "blank"
        elif (term := TERM.match(line)) and "=" not in term[1].split()[0]:
            roff += [".TP", rf"\fB{escape(term[1])}\fR", escape(term[2])]
            last = "term"
        elif line.startswith("    ") and last == "term":
            roff.append(escape(line.strip()))
        elif line.startswith(" "):
            roff += [".EX", escape(line), ".EE"]
            last = "example"
        else:
            roff += [escape(line)] if last == "prose" else [".PP", escape(line)]
            last = "prose"
    return "\n".join(roff).replace(".EE\n.EX\n", "").splitlines()


def plain(markdown: str) -> str:
    text = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", markdown).replace(r"\|", "|")
    return re.sub("`(.*?)`", r"\\fB\1\\fR", escape(text))


def variables(recording: str) -> list[str]:
    roff = []
    for name, default, meaning in VARIABLE.findall(recording.replace("See below", "See above")):
        roff += [".TP", rf"\fB{name}\fR (default: {plain(default)})", f"{plain(meaning)}."]
    return roff


def main() -> None:
    template, recording, phasediff = map(Path, sys.argv[1:])

    def ask(*words: str) -> str:
        return subprocess.check_output([phasediff.absolute(), *words], text=True)

    main_help = ask("--help")
    commands = []
    for names in re.findall(r"(?m)^   or: phasediff ([a-z|]+)\b", main_help):
        for name in names.split("|"):
            text = ask(name, "--help")
            commands += [f".SS {name}", *synopsis(text), ".PP", *body(text)]
    built = time.gmtime(float(os.environ.get("SOURCE_DATE_EPOCH") or time.time()))
    parts = {
        "DATE": [time.strftime("%Y-%m-%d", built)],
        "VERSION": ask("--version").split()[-1:],
        "SYNOPSIS": synopsis(main_help),
        "COMPARING": body(main_help),
        "COMMANDS": commands,
        "VARIABLES": variables(recording.read_text()),
    }
    page = template.read_text().split("\n", 1)[1]
    print(re.sub("@([A-Z]+)@", lambda name: "\n".join(parts[name[1]]), page), end="")


if __name__ == "__main__":
    main()
