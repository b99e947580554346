import re
import subprocess
import sys

import pytest
from typer.main import get_group

from desk.cli.main import MODULES, application


def test_the_table_of_commands_matches_their_modules():
    assert set(get_group(application()).commands) == set(MODULES)
    for name in MODULES:
        assert name in get_group(application(name)).commands


def test_a_usage_error_exits_with_2_and_any_other_failure_with_1(cli):
    assert [cli(*words).status for words in (["nonsense"], ["show"], ["show", "7"], ["--help"])] == [2, 2, 1, 0]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"sqlalchemy", "numpy", "rich", "pydantic", "msgspec"}),
        (["tickets"], {"numpy", "onnxruntime", "agent_framework", "alembic", "rich"}),
        (["ask", "EF Core 8 to 9: LINQ?"], {"agent_framework", "huggingface_hub", "qdrant_client", "httpx", "rich"}),
        (["submit", "EF Core 8 to 9: LINQ?"], {"huggingface_hub", "qdrant_client", "httpx", "openai", "rich"}),
    ],
)
def test_a_command_imports_only_what_it_needs(stocked, arguments, unwanted):
    program = "import sys; from desk.cli.main import run; assert not run(sys.argv[1:]); print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True)
    assert not unwanted & set(ran.stdout.splitlines()[-1].split())


def test_the_help_describes_every_command_and_the_version_is_shown(cli):
    shown = cli("--help").out
    assert all(re.search(rf"^  {name} +[A-Z]\w+", shown, re.M) for name in MODULES)
    assert re.fullmatch(r"desk \d+\.\d+\.\d+\n", cli("--version").out)
