import re
from dataclasses import fields
from pathlib import Path

import pytest

from desk.cli.main import MODULES
from desk.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = {page: page.read_text(encoding="utf-8") for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}


@pytest.mark.parametrize(
    "example", re.findall(r"```python\n(.*?)```", PAGES[ROOT / "docs/python.md"], re.S), ids=["sync", "async"]
)
def test_the_python_examples_run(example, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(example, {})
    assert capsys.readouterr().out


def test_every_setting_and_command_is_documented():
    settings, everything = PAGES[ROOT / "docs/settings.md"].lower(), "".join(PAGES.values())
    assert [setting.name for setting in fields(Settings) if setting.name not in settings] == []
    assert [command for command in MODULES if f"desk {command}" not in everything] == []


def test_links_between_pages_lead_somewhere():
    links = [(page, link) for page, text in PAGES.items() for link in re.findall(r"\]\(([\w./-]+\.\w+)[#)]", text)]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
