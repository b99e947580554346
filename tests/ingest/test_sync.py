import os
import shutil
import subprocess
import sys
import threading
from queue import Queue

import pytest
from sqlalchemy import func, select

from desk import Desk, DeskError
from ingest import folder as folder_module
from ingest.tables import passages, vectors
from ingest.watch import follow

CHANGELOG = """# Changelog

## 2.0.0

- Removed the `legacy_mode` flag.
- Sockets now time out after five seconds.

## 1.0.0

- Added a glaze cache.
"""


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs/kiln").mkdir(parents=True)
    (tmp_path / "docs/kiln/CHANGELOG.md").write_text(CHANGELOG)
    (tmp_path / "docs/billing.md").write_text("# Invoices\n\nInvoices are sent monthly.\n")
    return tmp_path / "docs"


def counts(report):
    return report.added, report.updated, report.removed, report.unchanged


def stored(desk):
    """Every passage's text and lines, having checked that the index holds just those."""
    with desk.database.read() as connection:
        rows = connection.execute(select(passages)).all()
    assert desk.library.index().ids() == {row.id for row in rows}
    return sorted((row.text, row.first_line, row.last_line) for row in rows)


def says(desk, words):
    return any(words in text for text, *_ in stored(desk))


def test_a_second_run_embeds_nothing(any_desk, docs):
    first, second = any_desk.ingest(docs), any_desk.ingest(docs)
    assert (counts(first), first.embedded) == ((2, 0, 0, 0), first.passages)
    assert (counts(second), second.embedded, second.passages) == ((0, 0, 0, 2), 0, first.passages)


def test_one_new_entry_is_all_that_is_embedded_and_the_rest_move_down(any_desk, docs, tmp_path):
    any_desk.ingest(docs)
    (docs / "kiln/CHANGELOG.md").write_text(CHANGELOG.replace("- Removed", "- Fixed a crash on start.\n- Removed"))
    report = any_desk.ingest(docs)
    assert (counts(report), report.embedded) == ((0, 1, 0, 1), 1)
    with Desk(tmp_path / "fresh", database_url="") as fresh:
        fresh.ingest(docs)
        assert stored(any_desk) == stored(fresh)


def test_edited_and_deleted_files_leave_nothing_stale(any_desk, docs):
    any_desk.ingest(docs)
    (docs / "billing.md").unlink()
    (docs / "kiln/CHANGELOG.md").write_text(CHANGELOG.replace("five", "nine"))
    report = any_desk.ingest(docs)
    assert counts(report) == (0, 1, 1, 0)
    assert [says(any_desk, words) for words in ("nine", "five", "Invoices")] == [True, False, False]
    with any_desk.database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(vectors)) == report.passages


def test_a_missing_or_empty_folder_is_an_error_and_removes_nothing(desk, docs, cli):
    desk.ingest(docs)
    before = stored(desk)
    shutil.rmtree(docs)
    missing = cli("ingest", docs)
    docs.mkdir()
    empty = cli("ingest", docs)
    assert (missing.status, empty.status) == (1, 1)
    assert "does not exist" in missing.err
    assert "no document" in empty.err
    assert stored(desk) == before


@pytest.mark.parametrize(("content", "reason"), [(b"\x89PNG\0\0\xff\x01" * 9, "binary"), (b"x " * 600, "larger than")])
def test_a_skipped_file_keeps_what_it_had_and_the_rest_go_on(desk, docs, monkeypatch, content, reason):
    desk.ingest(docs)
    monkeypatch.setattr(folder_module, "MAX_FILE_BYTES", 1000)
    (docs / "billing.md").write_bytes(content)
    (docs / "refunds.md").write_text("Refunds take a week.")
    report = desk.ingest(docs)
    assert [(item.source, reason in item.reason) for item in report.skipped] == [("billing.md", True)]
    assert says(desk, "Invoices")
    assert says(desk, "Refunds")


def test_hidden_ignored_and_outside_files_are_not_read(desk, docs, tmp_path):
    for name in (".notes.md", ".private/a.md", "drafts/a.md", "kiln/plan.md", "node_modules/a.md", "../outside.md"):
        (docs / name).parent.mkdir(exist_ok=True)
        (docs / name).write_text("The secret plan.")
    (docs / ".gitignore").write_text("drafts/\n")
    (docs / "kiln/.deskignore").write_text("*.md\n!CHANGELOG.md\n")
    (docs / "link.md").symlink_to(tmp_path / "outside.md")
    (docs / "inner.md").symlink_to(docs / ".notes.md")
    (docs / "loop").symlink_to(docs)
    os.mkfifo(docs / "pipe.md")
    report = desk.ingest(docs)
    assert report.added == 2
    assert [item.source for item in report.skipped] == ["link.md", "pipe.md"]
    assert not says(desk, "secret")


def test_folders_sit_side_by_side_and_can_be_removed(desk, docs, tmp_path, cli):
    (tmp_path / "more").mkdir()
    (tmp_path / "more/billing.md").write_text("Refunds take a week.")
    cli("ingest", docs)
    cli("ingest", tmp_path / "more")
    listed = cli("sources", "--json").json
    assert [(source["path"], source["files"]) for source in listed] == [(str(docs), 2), (str(tmp_path / "more"), 1)]
    assert "kiln  1.0.0 to 2.0.0" in cli("sources").out
    assert cli("sources", "remove", docs, "--json").json == [{"removed": 2}]
    assert [says(desk, "Refunds"), says(desk, "Invoices")] == [True, False]
    assert "has not been ingested" in cli("sources", "remove", docs).err


def test_a_killed_ingest_resumes_without_embedding_again(desk, docs):
    entries = "".join(f"- Fixed fault number {number} in the burner.\n" for number in range(200))
    (docs / "kiln/CHANGELOG.md").write_text(f"## 1.0.0\n\n{entries}")
    die_halfway = "import os, sys, desk; desk.Desk().ingest(sys.argv[1], lambda n, of: n > of / 2 and os._exit(9))"
    assert subprocess.run([sys.executable, "-c", die_halfway, docs]).returncode == 9
    report = desk.ingest(docs)
    assert 0 < report.embedded < 110
    assert len(stored(desk)) == report.passages == 201


@pytest.mark.parametrize("damage", [shutil.rmtree, lambda folder: [f.write_text("?") for f in folder.rglob("*.json")]])
def test_a_lost_or_damaged_index_is_rebuilt_without_the_folder_or_the_model(desk, docs, home, monkeypatch, damage):
    desk.ingest(docs)
    before = stored(desk)
    desk.close()
    shutil.rmtree(docs)
    damage(home / "index")
    with Desk() as reopened:
        monkeypatch.setattr(reopened.embedder, "embed", None)
        assert stored(reopened) == before


def test_a_second_desk_on_the_same_folder_gets_its_turn_and_sees_changes(desk, docs):
    desk.ingest(docs)
    with Desk() as other:
        assert not says(other, "Refunds")
        desk.library.put("knowledge", "refunds.md", "Refunds take a week.")
        assert says(desk, "Refunds")
        assert says(other, "Refunds")


def test_watching_follows_an_edit(desk, docs):
    desk.ingest(docs)
    (docs / "early.md").write_text("Written before the watch began.")
    stop, reports = threading.Event(), Queue()
    watcher = threading.Thread(target=follow, args=(desk.library, stop, None, lambda _, report: reports.put(report)))
    watcher.start()
    try:
        assert reports.get(timeout=60).added == 1
        (docs / "billing.md").unlink()
        assert reports.get(timeout=60).removed == 1
    finally:
        stop.set()
        watcher.join()
    assert not says(desk, "Invoices")


def test_a_missing_model_is_an_error_not_a_skipped_file(docs, tmp_path):
    with Desk(embedder=f"onnx:{tmp_path}") as desk, pytest.raises(DeskError, match=r"^\S+ does not hold tokenizer"):
        desk.ingest(docs)
