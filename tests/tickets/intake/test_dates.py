from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desk.tickets.intake.dates import find_order, read_date
from ingest.errors import UsageError

MOMENT = datetime(2026, 3, 5, 9, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-05T09:15:00Z",
        "2026-03-05 14:45:00 +0530",
        "2026/03/05 09:15",
        "05/Mar/26 9:15 AM",
        "March 5, 2026 9:15am UTC",
        "Thu, 05 Mar 2026 11:15:00 GMT+2",
        "5 Mar 2026 09:15:00",
        "1772702100",
        "1772702100000",
        "46086.3854166667",
    ],
)
@pytest.mark.parametrize("order", ["day-first", "month-first"])
def test_unambiguous_spellings_need_no_order(text, order):
    assert find_order([("row 2", text)]) is None
    assert read_date(text, order, UTC) == MOMENT


@pytest.mark.parametrize("text", ["05/03/2026", "5.3.26 09:15", "5. 3. 2026", "05 03 2026", "09:15 05-03-2026"])
def test_an_ambiguous_date_is_never_guessed(text):
    with pytest.raises(UsageError, match=r"row 7.*--dates"):
        find_order([("row 2", "04/04/2026"), ("row 7", text)])
    assert read_date(text, "day-first", UTC).date() == MOMENT.date()


def test_one_date_settles_the_order_unless_another_contradicts_it():
    dates = [("row 2", "05/03/2026"), ("row 3", "25/03/2026")]
    assert find_order(dates) == "day-first"
    with pytest.raises(UsageError, match="both orders"):
        find_order([*dates, ("row 4", "03/25/2026")])


@pytest.mark.parametrize("text", ["yesterday", "5 March", "9:15", "12", "03/25/2026", "5 Mar 2026 9:15 IST", "9" * 60])
def test_what_is_not_a_whole_date_is_refused(text):
    with pytest.raises(ValueError):
        read_date(text, "day-first", UTC)


@pytest.mark.parametrize("text", ["2026-03-05 10:15", "5 Mar 2026 10:15 CET"])
def test_a_local_time_is_in_the_given_zone(text):
    assert read_date(text, None, ZoneInfo("Europe/Berlin")) == MOMENT


@given(st.dates(datetime(2000, 1, 1).date(), datetime(2060, 1, 1).date()), st.sampled_from("/.-"), st.booleans())
def test_numeric_dates_round_trip(day, mark, day_first):
    text = day.strftime(mark.join(["%d", "%m", "%Y"] if day_first else ["%m", "%d", "%Y"]))
    assert read_date(text, "day-first" if day_first else "month-first", UTC).date() == day
