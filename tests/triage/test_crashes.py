from benchmarks.crashes import crash


def test_random_kills_lose_nothing_and_send_nothing_unapproved():
    counts, faults = crash(kills=3, seed=5)
    assert faults == []
    assert counts["kills"] == 3 and counts["tickets accepted"] and counts["replies delivered"]
