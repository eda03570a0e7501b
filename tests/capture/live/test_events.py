"""A damaged record is noted as such, and an error of our own is not taken for one."""

import pytest

from importweight.capture.live import events, roster


def test_the_fields_that_remain_fill_the_last_one():
    record = ["payload", "3", "90", "0", "dataset.a", "80", "0", "1", "1", "b", "10", "2", "0", "0"]
    parts = (("dataset.a", 80, 0, True, True), ("b", 10, 2, False, False))
    assert events.decode(record) == events.PayloadWeighed(3, 90, 0, parts)


@pytest.mark.parametrize(
    "record",
    [
        [""],
        ["no such event"],
        ["held"],
        ["held", "1", "1"],
        ["weight", "nan", "1", "1", "1"],
        ["weight", "1.0", "9" * 30, "1", "1"],
        ["state", "dreaming", "1.0", "1", "1", "1", "0", "0"],
        ["launched", "12", "train.py", "3"],
        ["started"],
    ],
)
def test_a_damaged_record(record):
    job = roster.Roster()
    job.feed([(1, [record])])
    assert job.damaged


def test_our_own_error_shows(monkeypatch):
    def broken(process, event):
        raise AttributeError("ours")

    monkeypatch.setattr(roster, "_apply_to_worker", broken)
    with pytest.raises(AttributeError, match="ours"):
        roster.Roster().feed([(1, [["exit"]])])
