import pytest


def findings(cli):
    ran = cli("doctor")
    return ran.status, {line[8:].partition(":")[0]: line for line in ran.out.splitlines()}


def test_the_demo_shows_every_route_and_touches_nothing_of_the_users(cli, home, monkeypatch, closed_port):
    monkeypatch.setenv("DESK_DATABASE_URL", f"postgresql://127.0.0.1:{closed_port}/real")
    tickets = cli("demo", "--json").json
    assert [ticket["route"] for ticket in tickets] == ["agent", "human", "human", "filed"]
    assert {passage["version"][0] for passage in tickets[0]["passages"] if passage["cited"]} == {"9"}
    assert not home.exists()


def test_doctor_passes_a_healthy_desk_that_has_no_chat_model(stocked, cli):
    status, parts = findings(cli)
    assert status == 0
    assert [parts[name][:2] for name in ("Data folder", "Database", "Embedder", "Index")] == ["ok"] * 4


@pytest.mark.parametrize(
    ("variables", "part", "fix"),
    [
        ({"DESK_HOME": "{file}/home"}, "Data folder", "Set DESK_HOME"),
        ({"DESK_DATABASE_URL": "postgresql://127.0.0.1:{port}/desk"}, "Database", "PostgreSQL is running"),
        ({"DESK_EMBEDDER": "ollama:all-minilm", "OLLAMA_HOST": "127.0.0.1:{port}"}, "Embedder", "ollama serve"),
        ({"DESK_QDRANT_URL": "http://127.0.0.1:{port}"}, "Index", "DESK_QDRANT_URL"),
        ({"DESK_SMTP_URL": "smtp://127.0.0.1:{port}", "DESK_MAIL_FROM": "help@example.com"}, "SMTP", "DESK_SMTP_URL"),
    ],
)
def test_doctor_names_the_fix_for_each_failure(cli, monkeypatch, closed_port, variables, part, fix):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(port=closed_port, file=__file__))
    status, parts = findings(cli)
    assert status == 1
    assert parts[part].startswith("failed")
    assert fix in parts[part]


def test_a_damaged_database_is_a_clear_error(cli, home):
    home.mkdir()
    (home / "desk.db").write_text("not a database" * 99)
    assert "desk doctor" in cli("tickets").err
    assert "desk restore" in findings(cli)[1]["Database"]
