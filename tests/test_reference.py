"""The command reference is what `--help` prints. Run this file to write it again."""

import re

from typer.testing import CliRunner

from kit import ROOT
from truegain import _cli
from truegain._cli import app

COMMANDS = [command for group in _cli.COMMANDS.values() for command in group]
PAGE = ROOT / "docs" / "commands.md"


def help_of(command):
    return CliRunner().invoke(app, [command.__name__, "--help"], prog_name="truegain", terminal_width=110).stdout


def test_the_reference_has_every_command_and_flag():
    """Flags and not wrapping, which differs between releases of Typer."""
    sections = dict(re.findall(r"## (\w+)\n(.*?)\n```\n", PAGE.read_text(encoding="utf-8"), re.DOTALL))
    for command in COMMANDS:
        flags = [set(re.findall(r"(?m)^  --[\w-]+", text)) for text in (help_of(command), sections[command.__name__])]
        assert flags[0] == flags[1] and f"Example: truegain {command.__name__}" in help_of(command)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8").lower())
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            assert not anchor or anchor in anchors(path), (page, target, anchor)


if __name__ == "__main__":
    sections = "".join(f"\n## {command.__name__}\n\n```text\n{help_of(command)}```\n" for command in COMMANDS)
    PAGE.write_text(f"# Commands\n\nThis page is generated from `--help`.\n{sections}", encoding="utf-8")
