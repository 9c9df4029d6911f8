"""Words in any script."""

import numpy as np
import pytest

from composcope import InputError, Study, analyze, design, encode
from composcope.designs.lists import as_text, options_of
from composcope.words import unsegmented, words_of


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("छोटा कमरा।", "छोटा कमरा"),
        ("நல்ல வீடு", "நல்ல வீடு"),
        ("Große Maße, MASSE!", "große maße masse"),
        ("ΟΔΟΣ καλός", "οδος καλός"),
        ("Play K-pop at 3:30 for $18.50, or 1,000€.", "play k-pop at 3:30 for $18.50 or 1,000€"),
        ("Don’t say 'no' - it's 50% off: 1/2 price", "don't say no it's 50% off 1/2 price"),
        ("cafe\u0301 می\u200cخواهم", "café می\u200cخواهم"),
        ("我 喜欢 苹果。", "我 喜欢 苹果"),
    ],
)
def test_words_stay_whole_and_apart(text, words):
    assert words_of(text) == words.split()


def test_scripts_without_spaces_are_named_unless_spaces_were_put_in():
    texts = [
        "山上有花，我不去。",
        "ฉันชอบกินข้าวผัดกับไก่ทอดมาก และ ชา",
        "これはペンです",
        "我 喜欢 苹果",
        "ฉัน ชอบ ข้าว",
        "나는 간다",
        "plain",
    ]
    assert list(unsegmented(texts).values()) == ["Chinese or Japanese", "Thai", "Japanese"]


def test_clauses_are_no_control_of_random_words():
    rng = np.random.default_rng(0)
    texts = [f"{a}的{b}很好" for a in "红白黑绿" for b in "花山车门"]
    attributes = np.hstack([np.repeat(np.eye(4), 4, axis=0), np.tile(np.eye(4), (4, 1))])
    study = Study(rng.normal(size=(16, 4)), attributes, texts=texts)
    assert "words" not in analyze(study, permutations=0).baselines.index


@pytest.mark.parametrize(
    "lines", [["red cup", "red hat", "red car"] * 3, ["red cup", "old hat", "red car", "old cup"] * 2]
)
def test_one_word_with_a_vector_ends_in_a_result_or_a_message(lines, tmp_path):
    wholes = {line.replace(" ", "_"): np.random.default_rng(i).normal(size=3) for i, line in enumerate(lines)}
    entries = (f"{word} {' '.join(map(str, row))}\n" for word, row in (wholes | {"red": [1.0, 2.0, 0.5]}).items())
    (tmp_path / "v.vec").write_text("".join(entries))
    result = analyze(lines, parts="words", encoder=f"static:{tmp_path / 'v.vec'}", permutations=19)
    result.report(tmp_path / "r.html")
    assert any("no vector" in warning for warning in result.to_dict()["warnings"])
    assert len(result.residuals) == len(lines)


def test_texts_that_a_model_cannot_read_are_listed_or_refused(minilm):
    known, unknown = ["a red cup.", "I love it 😀", "an old hat"], ["పెద్ద ఇల్లు.", "పెద్ద కుక్క"]
    for _ in range(2):  # the second time from the cache
        (note,) = encode([*known, unknown[0]], minilm).warnings
        assert "in 1 of the 4 texts" in note
        assert unknown[0] in note
        with pytest.raises(InputError, match=r"does not know.*paraphrase-multilingual"):
            encode([known[0], *unknown], minilm)


@pytest.mark.parametrize(
    "typed",
    [
        "car, house, ice cream",
        "car; house; ice cream",
        "car;house;ice cream",
        "car;\nhouse;\nice cream;",
        "car\thouse\tice cream",
        '"car", "house", "ice cream"',
        "“car”, “house”, “ice cream”",
        'car house "ice cream"',
        '"car, house, ice cream"',
        "['car', 'house', 'ice cream']",
        '[\n  "car",\n  "house",\n  "ice cream",\n]',
        'nouns <- c("car", "house", "ice cream")',
        "{car, house, ice cream}",
        "- car\n- house\n- ice cream",
        "• car\n• house\n• ice cream",
        "•\tcar\n•\thouse\n•\tice cream",
        "1. car\n2. house\n3. ice cream",
        "1) car, 2) house, 3) ice cream",
        "(a) car; (b) house; (c) ice cream",
        '1. "car"\n2. "house"\n3. "ice cream"',
    ],
)
def test_a_list_is_split_and_stripped_as_a_person_means_it(typed):
    assert list(design("{a} {b}", a="red old", b=typed)["b"][:3]) == ["car", "house", "ice cream"]


@pytest.mark.parametrize(
    ("typed", "options"),
    [
        ("not,", ("not", "")),
        ("-ing, -ed", ("-ing", "-ed")),
        ("'s,", ("'s", "")),
        ("dog's, cats', 1.5, 2.5", ("dog's", "cats'", "1.5", "2.5")),
        ("1.5 2.5 3.5", ("1.5", "2.5", "3.5")),
        ("a;b, c", ("a;b", "c")),
        ("Well, yes; Oh, no", ("Well, yes", "Oh, no")),
        ('"red, dark", blue, ""', ("red, dark", "blue", "")),
        ("[MASK], [CLS]", ("[MASK]", "[CLS]")),
        ("a. b, c", ("a. b", "c")),
    ],
)
def test_what_belongs_to_an_option_stays(typed, options):
    assert options_of("x", typed) == options == options_of("x", as_text(options))
