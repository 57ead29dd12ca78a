"""Every name that was ever public still works. New names pass; `public_surface.py` records them."""

import pytest
from public_surface import broken, current, recorded


def test_every_recorded_name_is_still_offered():
    assert len(recorded()) > 1000
    assert broken(recorded(), current()) == []


@pytest.mark.parametrize(
    ("old", "new", "compatible"),
    [
        ("function (a)", "function (a, b=1, *, c=None)", True),
        ("function (a)", "function (a=1)", True),
        ("function (a, /)", "function (renamed)", True),
        ("function (*, a=1)", "function (a=1)", True),
        ("function (a)", "function (renamed)", False),
        ("function (a)", "function (a, b)", False),
        ("function (a)", "function (a, *, b)", False),
        ("function (a)", "function (*, a)", False),
        ("function (a)", "function (a, /)", False),
        ("function (a, b)", "function (b, a)", False),
        ("function (a=1)", "function (a)", False),
        ("function (*, a=False)", "function (*, a=True)", False),
        ("function (**fields)", "function ()", False),
        ("function ()", "attribute", False),
        ("field 1 implicit int64", "field 1 optional int64", False),
        ("member 1", "member 2", False),
    ],
)
def test_only_incompatible_changes_are_reported(old, new, compatible):
    assert (broken({"name": old}, {"name": new, "added": "flag"}) == []) is compatible


def test_a_name_that_goes_is_reported():
    assert broken({"name": "flag"}, {}) == ["name: was flag, is gone"]
