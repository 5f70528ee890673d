"""Numbers and dates, cell by cell."""

import datetime as dt
import math

import numpy as np
import pandas as pd
import pytest

from tailwise.runtime.inputs.dates import date_parts, parse_date, parse_iso
from tailwise.runtime.inputs.durations import parse_duration
from tailwise.runtime.inputs.numerals import parse_number


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("3504.", 3504),
        (".5", 0.5),
        ("+1e-3", 0.001),
        ("-$1,200.50", -1200.5),
        ("$ (12)", -12),
        ("12-", -12),
        ("\u22123", -3),
        ("1'234'567", 1234567),
        ("12,34,567", 1234567),
        ("\uff11\uff12", 12),
        ("5 EUR", 5),
        ("-inf", -math.inf),
        ("<1", 0.9999),
        ("> $1,000", 1000.1),
        ("<0", -0.0001),
        ("\u2264 0.2", 0.2),
        ("90+", 90),
    ],
)
def test_numbers(cell, value):
    assert parse_number(cell) == value


@pytest.mark.parametrize(
    "cell", ["1,5", "0,123", "1.2.3", "1_000", "0x1F", "(5", "-5-", "1 2", "5k", "45%", "$", "<<5"]
)
def test_what_could_be_misread_is_no_number(cell):
    assert parse_number(cell) is None


@pytest.mark.parametrize("cell", ["", " ", "?", "NA", "n/a", "-", "#DIV/0!", "None"])
def test_missing_markers(cell):
    assert math.isnan(parse_number(cell))
    assert math.isnan(parse_date(cell))


def test_random_numbers_survive_any_dress():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        value = round(rng.normal() * 10.0 ** rng.integers(-2, 10), int(rng.integers(5)))
        decimal, group = [(".", ","), (",", "."), (",", " "), (".", "'"), (".", "")][rng.integers(5)]
        digits = f"{abs(value):,.4f}".translate({ord(","): group, ord("."): decimal})
        dressed = str(rng.choice(["{}", "${}", "{} €", "USD {}", " {} "])).format(digits)
        cell = str(rng.choice(["-{}", "({})"])).format(dressed.strip()) if value < 0 else dressed
        assert parse_number(cell, decimal) == value, cell


def test_random_dates_survive_any_spelling():
    rng = np.random.default_rng(0)
    days = {"%Y-%m-%d": "iso", "%Y/%m/%d": "dmy", "%d.%m.%Y": "dmy", "%m/%d/%y": "mdy", "%y-%m-%d": "ymd"}
    days |= dict.fromkeys(["%d %B %Y", "%b %d, %Y", "%d-%b-%y", "%A, %B %d %Y"], "iso")
    clocks = [" %H:%M:%S", "T%H:%M:%SZ", " %I:%M:%S %p", " %H.%M.%S", "T%H:%M:%S.%f%z"]
    for _ in range(2000):
        seconds = int(rng.integers(0, 3 * 10**9))
        day, clock = str(rng.choice(list(days))), str(rng.choice(clocks))
        zone = dt.timezone(dt.timedelta(minutes=30 * int(rng.integers(-20, 20)) * ("%z" in clock)))
        cell = dt.datetime.fromtimestamp(seconds, zone).strftime(day + clock)
        assert parse_date(cell, days[day]) == seconds, cell


@pytest.mark.parametrize(
    "cell",
    [
        "01APR2020:13:45:00",
        "01apr20:13:45:00.000",
        "01-APR-20 01.45.00.000000 PM",
        "01-APR-20 09.45.00.000000 AM AMERICA/NEW_YORK",
        "2020-04-01-13.45.00.000000",
        "Apr  1 2020  1:45:00:000PM",
        "2020-04-01 06:45:00.000 -0700",
        "2020-04-01 15:45:00 CEST",
        "2020-04-01 13:45:00 +0000 UTC",
        "2020-04-01T15:45:00+02:00[Europe/Paris]",
        "20200401T134500Z",
        "20200401134500",
        "01/Apr/2020:14:45:00 +0100",
        "Wed Apr  1 13:45:00 2020",
        "Wed Apr 01 09:45:00 EDT 2020",
        "Wed Apr 01 2020 15:45:00 GMT+0200 (Central European Summer Time)",
        "2020\u5e744\u67081\u65e5 13:45",
    ],
)
def test_times_as_warehouses_and_statistics_packages_write_them(cell):
    assert parse_date(cell) == pd.Timestamp("2020-04-01 13:45").timestamp()


@pytest.mark.parametrize(
    "cell", ["2020q2", "2020-Q2", "Q2 2020", "2 Q 2020", "2020m4", "2020M04", "2020 Apr", "2020-W14-3"]
)
def test_a_period_is_its_first_day(cell):
    assert parse_date(cell) == pd.Timestamp("2020-04-01").timestamp()


def test_random_durations_survive_any_spelling():
    for milliseconds in np.random.default_rng(0).integers(-(10**8), 10**9, 500).tolist():
        length = pd.Timedelta(milliseconds=milliseconds)
        minutes, seconds = divmod(abs(milliseconds) / 1000, 60)
        sign, (hours, minutes) = "-" * (milliseconds < 0), divmod(int(minutes), 60)
        clock, words = f"{sign}{hours}:{minutes:02}:{seconds:06.3f}", f"{sign}{hours}h {minutes} min {seconds:.3f}s"
        for cell in (length, str(length), str(length.to_pytimedelta()), length.isoformat(), clock, words):
            assert parse_duration(cell) == pytest.approx(milliseconds / 1000, abs=1e-6), cell


@pytest.mark.parametrize("cell", [5, "5", "8:51", "2:61:00", "P1M", "P", "20200101 10:00:00"])
def test_what_could_be_misread_is_no_duration(cell):
    assert parse_duration(cell) is None


@pytest.mark.parametrize(
    "cell", ["2021-02-30", "1.2.10", "12", "May", "2021-01-01 25:00", "13/13/2020", "2021-01-01 10:00 CST"]
)
def test_what_is_no_date(cell):
    assert parse_date(cell, "dmy") is None


def test_an_order_is_never_assumed():
    assert parse_date("01/02/03") is None


def test_the_quick_way_and_the_parts_agree_with_pandas():
    stamps = pd.to_datetime(np.random.default_rng(0).integers(-(10**9), 3 * 10**9, 500), unit="s")
    cells = stamps.astype(str).tolist()
    seconds = parse_iso(cells)
    assert seconds.tolist() == [parse_date(cell) for cell in cells]
    parts = date_parts(seconds, ["month", "day", "weekday", "yearday", "hour"])
    expected = np.column_stack([stamps.month, stamps.day, stamps.day_of_week, stamps.day_of_year, stamps.hour])
    np.testing.assert_array_equal(np.floor(parts), expected)
