from datetime import datetime

import pytest
from driftfloor.queries.settings.calendar import Schedule
from pydantic import ValidationError


def times(cron, start, count, zone="UTC"):
    schedule, moment, found = Schedule(cron=cron, timezone=zone), datetime.fromisoformat(start), []
    for _ in range(count):
        found.append(moment := schedule.next_after(moment))
    return found


@pytest.mark.parametrize(
    ("weekday", "days"),
    [
        ("1", "Mon"),
        ("0", "Sun"),
        ("7", "Sun"),
        ("MON,thu", "Mon Thu"),
        ("1-5", "Mon Tue Wed Thu Fri"),
        ("5-7", "Fri Sat Sun"),
        ("sat-sun", "Sat Sun"),
        ("*/2", "Sun Tue Thu Sat"),
    ],
)
def test_weekdays_count_as_in_a_crontab(weekday, days):
    assert {f"{time:%a}" for time in times(f"0 9 * * {weekday}", "2026-01-01T00:00Z", 10)} == set(
        days.split()
    )


@pytest.mark.parametrize(
    ("cron", "expected"),
    [
        ("0 9 1 jan-dec/3 *", ["04-01 09:00", "07-01 09:00", "10-01 09:00"]),
        ("0 9 1 FEB-Jun/2,december *", ["02-01 09:00", "04-01 09:00", "06-01 09:00", "12-01 09:00"]),
        ("0 */24 * * *", ["01-03 00:00", "01-04 00:00"]),
        ("*/60 */12 * * *", ["01-02 12:00", "01-03 00:00"]),
        ("0 0 */31 */12 *", ["01-01 00:00"]),
        ("30 8-9/5 * * mon-fri/2", ["01-02 08:30", "01-05 08:30", "01-07 08:30"]),
        ("0 9 last * *", ["01-31 09:00", "02-28 09:00"]),
        ("0 9 * * */8", ["01-04 09:00", "01-11 09:00"]),
        ("@weekly", ["01-04 00:00", "01-11 00:00"]),
        ("@monthly", ["02-01 00:00"]),
        (" @DAILY ", ["01-03 00:00"]),
    ],
)
def test_steps_names_and_nicknames_are_read_as_cron_does(cron, expected):
    assert [f"{time:%m-%d %H:%M}" for time in times(cron, "2026-01-02T00:00Z", len(expected))] == expected


def test_a_day_and_a_weekday_are_alternatives():
    assert [time.day for time in times("0 9 7 * 1", "2026-01-01T00:00Z", 3)] == [5, 7, 12]


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("2026-03-28T00:00Z", ["28 01:30", "29 01:30", "30 00:30"]),  # 02:30 is skipped on the 29th
        ("2026-03-29T01:10Z", ["29 01:30", "30 00:30", "31 00:30"]),
        ("2026-10-24T00:00Z", ["24 00:30", "25 00:30", "26 01:30"]),  # and comes twice on the 25th
        ("2026-10-25T01:10Z", ["26 01:30", "27 01:30", "28 01:30"]),
    ],
)
def test_a_change_of_the_clocks_neither_drops_nor_doubles_a_day(start, expected):
    assert [f"{time:%d %H:%M}" for time in times("30 2 * * *", start, 3, "Europe/Berlin")] == expected


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ({"cron": "@reboot"}, "minute hour day"),
        ({"cron": "*/0 9 * * *"}, "minute hour day"),
        ({"cron": "0 9-3 * * *"}, "minute hour day"),
        ({"cron": "weekly"}, "minute hour day"),
        ({"cron": "0 9 * * 8"}, "minute hour day"),
        ({"cron": "0 25 * * *"}, "minute hour day"),
        ({"cron": "0 9 30 2 *"}, "never comes"),
        ({"timezone": "Berlin"}, "Europe/Berlin"),
        ({"timezone": "../x"}, "Europe/Berlin"),
        ({"window_hours": 30, "deadline_hours": 10}, "at least as long"),
    ],
)
def test_a_bad_calendar_says_how_to_fix_it(keys, fix):
    with pytest.raises(ValidationError, match=fix):
        Schedule(**keys)
