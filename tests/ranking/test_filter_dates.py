"""Filters on dates and numbers as people write them, and on keys in another case."""

import operator
import random
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from ir_lm import Document, Index
from ir_lm.errors import ParameterError

SIGNS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le, "=": operator.eq}
LAYOUTS = [
    "{0:%Y-%m-%d}",
    "{0:%Y/%m/%d}",
    "{0:%d/%m/%Y}",
    "{0.month}/{0.day}/{0.year}",
    "{0.month}/{0.day}/{0:%y}",
    "{0:%d.%m.%Y}",
    "{0:%d-%m-%Y}",
    "{0.day} {0:%b %Y}",
    "{0:%d-%b-%y}",
    "{0:%B} {0.day}, {0.year}",
    "{0:%Y %b %d}",
]
TIMES = ["T23:59:59Z", " 00:00", " 9:05 PM", "T22:30:00.250-05:00"]


def documents(values, key="x"):
    return [Document(str(n), {"text": "word"}, {key: value}) for n, value in enumerate(values)]


def build(values):
    index = Index.build(documents(values))
    assert [document.metadata["x"] for document in index.documents()] == values
    return index


def found(index, where):
    return sorted(map(int, index.search("word", k=1000, where=where).ids))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_dates_are_compared_as_the_calendar_orders_them(layout):
    chance = random.Random(layout)
    days = [date(1998, 1, 1) + timedelta(chance.randrange(1500)) for _ in range(40)]
    index = build([layout.format(day) + chance.choice(["", *TIMES]) for day in days])
    for wanted in days[:8]:
        for sign, compare in SIGNS.items():
            right = [n for n, day in enumerate(days) if compare(day, wanted)]
            for written in (layout.format(wanted), wanted, f"{wanted:%d %B %Y}"):
                assert found(index, f"x{sign}{written}") == right
            by_year = [n for n, day in enumerate(days) if compare(day.year, wanted.year)]
            assert found(index, f"x{sign}{wanted.year}") == by_year
            first = wanted.replace(day=1)
            by_month = [n for n, day in enumerate(days) if compare(day.replace(day=1), first)]
            assert found(index, f"x{sign}{wanted:%Y-%m}") == by_month


def test_times_and_zones():
    index = build(
        [
            "2020-05-01T23:30:00-05:00",
            "Sat, 02 May 2020 04:30:00 GMT",
            "2020-05-02 01:00",
            "May 2nd, 2020 at 12:15 a.m.",
            "Sat May  2 04:30:00 +0000 2020",
        ]
    )
    assert found(index, "x=2020-05-01") == [0]
    assert found(index, {"x": datetime(2020, 5, 2, 4, 30, tzinfo=UTC)}) == [0, 1, 4]
    assert found(index, {"x": {"<": np.datetime64("2020-05-02T00:30", "ns")}}) == [0, 3]
    assert found(index, ["x>=2020", "x<=2020-05-02 01:00"]) == [0, 2, 3]


def test_years_and_months_count_from_their_first_day():
    index = build([2019, "2020", "2020-03", "March 2020", 20200301, "2020-03-01"])
    assert found(index, "x>=2020-01-01") == [1, 2, 3, 4, 5]
    assert found(index, "x=2020-03-01") == [4, 5]
    assert found(index, "x=03/2020") == [2, 3, 4, 5]


def test_an_open_order_stops_only_where_it_matters():
    index = build(["03/04/2018", "06/01/2018"])
    with pytest.raises(ParameterError, match=r"day and month.*'x:dmy' or as 'x:mdy'"):
        found(index, "x>2018-03-20")
    assert found(index, "x:dmy>2018-03-20") == [0]
    assert found(index, {"x:mdy": {">": date(2018, 3, 20)}}) == [1]
    assert found(index, "x>2017-12-31") == [0, 1]
    assert found(index, "x=03/04/2018") == [0]


def test_a_condition_may_leave_the_order_open_too():
    index = build(["2018-03-20", "2018-12-01"])
    with pytest.raises(ParameterError, match="day and month"):
        found(index, "x>03/04/2018")
    assert found(index, "x:dmy>03/04/2018") == found(index, "x>25/03/2018") == [1]


def test_all_the_live_values_settle_the_order():
    values = documents(["03/04/2018", "25/12/2001", "12/25/2001", *["n/a"] * 20])
    index = Index.build([values[0], *values[3:]])
    index.add(values[1:3])
    with pytest.raises(ParameterError, match="day and month"):
        found(index, "x>2018-03-20")
    index.delete("2")
    assert found(index, "x>2018-03-20") == [0]
    index.compact()
    assert found(index, "x>2018-03-20") == [0]
    index.delete("1")
    with pytest.raises(ParameterError, match="day and month"):
        found(index, "x>2018-03-20")


@pytest.mark.parametrize(
    "values",
    [
        ["9.5", "12.50", "12.5", "1250", "-3"],
        [9.5, 12.5, " 12.500", "1,250", "-3.00"],
        ["9,5", "12,50", "12,500", "1.250", "-3"],
        ["$9.50", "$12.50", "$12.5", "$1,250.00", "-$3"],
        ["9,50 €", "12,50 €", "12,5 €", "1 250,00 €", "−3 €"],
    ],
    ids=["plain", "thousands", "commas", "dollars", "euros"],
)
def test_numbers_however_they_are_written(values):
    index = build(values)
    for wanted in ("x=12.5", "x=12.50", "x=12,50", {"x": 12.5}, {"x": "12.5000"}):
        assert found(index, wanted) == [1, 2]
    assert found(index, "x>10") == found(index, {"x": {">": "10"}}) == [1, 2, 3]
    assert found(index, "x>=1,000.5") == found(index, "x=1250") == [3]
    assert found(index, "x<0") == [4]


def test_mixed_decimal_marks_stop_where_they_matter():
    index = build(["0,5", "2.25", "1,500"])
    with pytest.raises(ParameterError, match="'x:point' or as 'x:comma'"):
        found(index, "x>2")
    assert found(index, "x:point>2") == [1, 2]
    assert found(index, "x:comma>2") == [1]


def test_codes_can_be_asked_for_as_text(caplog):
    index = build(["3.1", "3.10", "042", "42"])
    assert found(index, {"x": "3.10"}) == found(index, "x:text=3.10") == [1]
    assert found(index, "x=042") == [2]
    assert found(index, "x:text>3.1") == [1, 3]
    assert not caplog.text
    assert found(index, "x=3.10") == [0, 1]
    assert "'3.1' passes too; to compare texts, write 'x:text'" in caplog.text


@pytest.mark.parametrize(
    ("values", "where", "problem"),
    [
        (["2020-01-05", ""], "x>2020-02-30", "cannot be compared with '2020-02-30'"),
        (["2020-01-05"], "x>yesterday", "cannot be compared with 'yesterday'"),
        (["4", 5], "x>4kg", "cannot be compared with '4kg'"),
        (["2020-01-05"], "x>20190101", "20190101 is no year"),
        (["5 janvier 2020"], "x>2019-01-01", "'5 janvier 2020', cannot be read as dates.*x:text"),
        ([1578182400], "x>2019-01-01", "cannot be read as dates"),
        (["4 kg"], "x>3", "'4 kg', cannot be read as numbers"),
    ],
)
def test_nothing_is_compared_as_text_in_silence(values, where, problem):
    with pytest.raises(ParameterError, match=problem):
        found(build(values), where)


def test_values_that_cannot_be_read_are_named_while_they_are_live(caplog):
    index = build(["2020-01-05", "soon", "N/A", "", None])
    assert found(index, "x>2019-01-01") == [0]
    assert "such as 'soon', cannot be read as dates" in caplog.text
    caplog.clear()
    index.delete("1")
    assert found(index, "x>2019-01-01") == [0]
    assert not caplog.text


def test_a_key_matches_in_any_case(caplog):
    index = Index.build(documents([1990, 2005], "Year"))
    index.add(documents([0, 0, 2010], "year")[2:] + documents([0, 0, 0, "a"], "og:Text")[3:])
    assert found(index, "YEAR>2000") == found(index, ["year=2005", "Year=2010"]) == [1, 2]
    assert found(index, "og:text=a") == [3]
    assert not caplog.text
