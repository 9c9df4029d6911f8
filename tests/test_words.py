"""Words in any script."""

import numpy as np
import pandas as pd
import pytest

from composcope import InputError, Study, analyze, design, encode, read_study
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
        ("From -5 to 5-6, $.50 for C++, C# or H₂O", "from -5 to 5-6 $.50 for c++ c# or h₂o"),
        ("❤️you 😂 👨‍👩‍👧 © İyi ג׳ון", "❤️ you 😂 👨‍👩‍👧 iyi ג׳ון"),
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
        "car,\nhouse,\nice cream,",
        "car, house, and ice cream",
        "1\tcar\n2\thouse\n3\tice cream",
        "['car' 'house'\n 'ice cream']",
        "array(['car', 'house', 'ice cream'], dtype=object)",
        '[1] "car" "house"\n[3] "ice cream"',
        "i. car\nii. house\niii. ice\xa0cream",
        np.array([["car"], ["house"], ["ice cream"]]),
        '1. "car"\n2. "house"\n3. "ice cream"',
    ],
)
def test_a_list_is_split_and_stripped_as_a_person_means_it(typed):
    assert list(design("{a} {b}", a="red old", b=typed)["b"].unique()) == ["car", "house", "ice cream"]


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
        ("$1,000, $2,500, $10", ("$1,000", "$2,500", "$10")),
        ("100,200,300", ("100", "200", "300")),
        ("红色　绿色", ("红色", "绿色")),
        ("a. b, c", ("a. b", "c")),
    ],
)
def test_what_belongs_to_an_option_stays(typed, options):
    assert options_of("x", typed) == options == options_of("x", as_text(options))


def static(tmp_path, words):
    rows = np.random.default_rng(0).normal(size=(len(words), 4))
    lines = (f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, rows, strict=True))
    (path := tmp_path / "v.vec").write_text("".join(lines), encoding="utf-8")
    return f"static:{path}"


def test_a_known_frame_does_not_hide_that_the_words_which_vary_are_unknown(minilm):
    with pytest.raises(InputError, match="does not know"):
        analyze(design("I am so {a} {b}", a="happy sad angry", b="😂 😭 🔥"), encoder=minilm)
    words = ["కుక్క", "ఇల్లు", "పెద్ద"] * 2
    table = pd.DataFrame({"text": [f"The word {w} is {i}." for i, w in enumerate(words)], "word": words})
    with pytest.raises(InputError, match="does not know"):
        analyze(table, encoder=minilm, target="word", use="word")


def test_wholes_and_parts_find_the_same_static_vectors(tmp_path):
    texts = [f"{a} {b}" for a in ("don’t", "can’t", "do") for b in ("Hund", "Katze", "Maus")]
    model = static(tmp_path, ["don't", "can't", "do", "Hund", "Katze", "Maus"])
    result = analyze(texts, parts="words", encoder=model, permutations=0)
    assert len(result.study.parts.vocabulary) == 6
    assert result.composition.loc["sum", "r2"] == pytest.approx(1)


def test_a_gloss_is_no_whole_and_a_comma_in_a_number_splits_no_part(tmp_path):
    table = design("{thing} {price}", thing="tea milk rice", price="$1,000, $2,500, $10")
    glossed = table.drop(columns="text").assign(definition=[f"some dear good number {i}" for i in range(9)])
    model = static(tmp_path, ["tea", "milk", "rice", "$1,000", "$2,500", "$10"])
    study = analyze(glossed, parts="thing,price", encoder=model, permutations=0).study
    assert list(study.texts) == list(table["text"])
    assert len(study.parts.vocabulary) == 6


@pytest.mark.parametrize("cut", [lambda x: pd.cut(x, [0, 8, 16, 24], right=False), lambda x: pd.qcut(x / 7, 3)])
def test_intervals_from_pandas_are_categories(cut, tmp_path):
    pd.DataFrame({"age": cut(np.arange(24)), "kind": ["a", "b"] * 12}).to_csv(tmp_path / "a.csv", index=False)
    np.save(tmp_path / "v.npy", np.random.default_rng(0).normal(size=(24, 4)))
    for use in (None, "age,kind"):
        assert list(read_study(tmp_path / "v.npy", tmp_path / "a.csv", use=use).attribute_columns).count("age") == 3


def test_a_target_is_not_found_inside_a_contraction_or_a_number(tmp_path):
    rows = [
        ("I can't, but she can", "can"),
        ("3.5 is not 5", "5"),
        ("我用iPhone拍照", "iPhone"),
        ("the bank's", "bank"),
    ]
    table = pd.DataFrame(rows * 2, columns=["text", "word"]).assign(kind=list("ababcdcd"))
    model = static(tmp_path, list(table["word"]))
    study = analyze(table, encoder=model, target="word", use="kind", permutations=0).study
    marked = ["I can't, but she ⟦can⟧", "3.5 is not ⟦5⟧", "我用⟦iPhone⟧拍照", "the ⟦bank⟧'s"]
    assert list(study.columns["in context"]) == marked * 2


def test_tokens_numbered_from_zero_are_not_the_text(tmp_path):
    blocks = [f"0\t{a}\tO\n1\t{b}\tB-{b}\n" for a in ("play", "stop") for b in ("jazz", "rock", "pop")]
    (tmp_path / "t.conll").write_text("\n".join(blocks))
    model = static(tmp_path, ["play", "stop", "jazz", "rock", "pop"])
    assert analyze(tmp_path / "t.conll", encoder=model, permutations=0).study.texts[0] == "play jazz"
