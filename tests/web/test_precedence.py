import asyncio
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from desk.web.precedence import PagesFirst


@pytest.mark.parametrize(("longest_pause", "patience", "waits"), [(100, 0.2, True), (0.01, 100, False)])
def test_background_work_waits_for_a_page_but_not_for_long(desk, monkeypatch, longest_pause, patience, waits):
    monkeypatch.setattr("desk.web.precedence.LONGEST_PAUSE_SECONDS", longest_pause)
    work = []

    async def page(*_):
        work.append(background.submit(desk.tickets.count))
        assert await asyncio.to_thread(desk.tickets.count) == 0
        assert bool(wait(work, patience).not_done) == waits

    with ThreadPoolExecutor(1) as background:
        asyncio.run(PagesFirst(page, desk.database)({"method": "GET", "path": "/"}, None, None))
        assert work[0].result(50) == 0
