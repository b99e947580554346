import json
import subprocess
import sys
from pathlib import Path

DESK = Path(sys.executable).with_name("desk")


def test_eight_submits_beside_an_ingest_store_eight_tickets(stocked, tmp_path):
    (tmp_path / "notes").mkdir()
    for major in range(1, 11):
        entries = "".join(f"- Fix pump {major} when valve {number} sticks\n" for number in range(200))
        (tmp_path / f"notes/pumpkit-{major}.0.md").write_text(f"# pumpkit {major}.0\n\n{entries}")
    commands = [["ingest", tmp_path / "notes"]]
    commands += [["submit", f"React 18 to 19: findDOMNode is gone in app {number}"] for number in range(8)]

    processes = [subprocess.Popen([DESK, *command, "--json"], stdout=subprocess.PIPE) for command in commands]
    report, *tickets = (json.loads(process.communicate()[0]) for process in processes)

    assert [process.returncode for process in processes] == [0] * 9
    assert report["embedded"] == 2000
    assert sorted(ticket["id"] for ticket in tickets) == list(range(1, 9))
    assert {stocked.tickets.get(ticket["id"]).route for ticket in tickets} == {"agent"}
