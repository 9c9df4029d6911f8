"""Templates and lists make the table that plain loops would."""

from collections import Counter
from itertools import product
from math import perm

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from composcope import InputError, design
from composcope.designs.grid import Grid, SlotAssignments, options_of

WHO = "The {subject:noun} {verb} the {object:noun}."
WORDS = [f"w{i}" for i in range(100)]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(["", *"abcde"]), min_size=1, unique=True), min_size=1, max_size=4), st.booleans()
)
def test_fillings_are_those_of_a_filtered_product(options, repeats):
    def is_allowed(positions):
        words = [each[at] for each, at in zip(options, positions, strict=True) if each[at]]
        return repeats or len(set(words)) == len(words)

    fillings = SlotAssignments(options, repeats=repeats)
    expected = list(filter(is_allowed, product(*(range(len(each)) for each in options))))
    assert sorted(map(fillings.numbered, range(fillings.count))) == expected


def test_the_table_follows_the_lists():
    assert design("{adj} {noun}", adj=["red", "old"], noun="car, hot dog").to_dict("list") == {
        "text": ["red car", "red hot dog", "old car", "old hot dog"],
        "adj": ["red", "red", "old", "old"],
        "noun": ["car", "hot dog"] * 2,
    }


def test_a_word_meets_itself_only_on_request():
    lists = {"noun": "dog,cat", "verb": "saw"}
    assert design(WHO, **lists)["text"].tolist() == ["The dog saw the cat.", "The cat saw the dog."]
    assert len(design(WHO, repeats=True, **lists)) == 4
    assert design("{adj} {noun}", adj="Orange,red", noun="orange")["text"].tolist() == ["red orange"]


@pytest.mark.parametrize(
    ("template", "texts"),
    [
        ("It is {x} good.", ["It is not good.", "It is good."]),
        ("It is {x}.", ["It is not.", "It is."]),
        ("{x} good", ["not good", "good"]),
        ("can{x} go !", ["cannot go !", "can go !"]),
        ("{{{ x }}} {{}}", ["{not} {}", "{} {}"]),
    ],
)
def test_an_empty_option_leaves_no_gap(template, texts):
    assert design(template, x="not,")["text"].tolist() == design(template, x=["not", None])["text"].tolist() == texts


@pytest.mark.parametrize("typed", ["a,b", " a , b\n", "a\r\n\r\nb", "a,\nb", "a b", "a、b", {"b", "a"}])
def test_lists_are_read_as_people_type_them(typed):
    assert options_of("x", typed) == ("a", "b")


def test_paraphrases_are_members_of_one_combination():
    table = design(["{adj} {noun}", "the {noun} is {adj}"], adj="red,old", noun="car")
    assert table["text"].tolist() == ["red car", "the car is red", "old car", "the car is old"]
    assert table["template"].tolist() == ["template 1", "template 2"] * 2


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{a} {b", "character 5, '{a} »{«b'.*never closed"),
        ("{a {b}", "character 1, '»{«a {b}'.*never closed"),
        ("{a} b}", "character 6, .*closes no slot"),
        ("{a} {}", "character 5, .*{name:list}"),
        ("{a.__class__} {b}", "character 1, .*only letters"),
        ("{a} {b:}", "character 5"),
        ("{a} {A:b}", "character 5, .*twice"),
        ("{a} {text:b}", "another meaning"),
        (["{a} {b}", "{b} {a"], "Template 2, at character 5"),
        (["{a} {b}", "{a}"], "differ in '{b}'"),
        ("a b", "has no slot"),
        (" ", "is empty"),
        (None, "Give text"),
        ("{a} {c}", "no list for 'c'"),
        ("{a}", "No slot uses the list 'b'"),
        ("{a} {b} {seed}", "is a keyword"),
        ("{a} {b} {c:b} {d:b}", "too few words"),
        (" ".join(f"{{s{i}:a}}" for i in range(13)), "12 slots at most"),
    ],
)
def test_a_bad_template_is_shown_its_place(template, message):
    with pytest.raises(InputError, match=message):
        design(template, a="p,q", b="r,s")


@pytest.mark.parametrize(
    ("words", "message"),
    [("", "no words"), (",", "no words"), ("x,X", "'x' twice"), ("x,,", "option twice"), (3, "is 3"), ("x,", "blank")],
)
def test_a_bad_list_is_named(words, message):
    with pytest.raises(InputError, match=message):
        design("{a} {b}", a="p,", b=words)


def test_a_huge_grid_is_refused_from_its_count_or_sampled():
    template = " ".join(f"{{s{i}:word}}" for i in range(12))
    with pytest.raises(InputError, match=f"{perm(100, 12):,} texts, and the limit is 1,000,000.*sample"):
        design(template, word=WORDS)
    first, again, other = (design([template, f"{template}!"], word=WORDS, sample=51, seed=s) for s in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)
    assert len(set(first["text"])) == 50
    assert all(len(set(text.split())) == 12 for text in first["text"])


def test_a_sample_favours_no_combination():
    grids = (Grid.of("{a} {b}", {"a": "x,y,", "b": "x,z"}, sample=2, seed=seed) for seed in range(500))
    counts = Counter(text for grid in grids for text in grid.table()["text"])
    assert set(counts) == {"x z", "y x", "y z", "x", "z"}
    assert all(160 < count < 240 for count in counts.values())
