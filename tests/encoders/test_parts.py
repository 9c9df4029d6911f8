"""Parts and their own vectors, from tables, plain lines, saved studies and the Data page."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import composcope
from composcope import InputError, analyze, load, read_study
from composcope.encoders.encode import encode
from composcope.encoders.studies import with_parts
from composcope.readers.columns.options import ReadOptions
from composcope.readers.columns.parts import common_words
from composcope.readers.files.source import Source
from composcope.serving import recipes
from composcope.study.workspace import Workspace
from tests.encoders.helpers import run
from tests.ui.helpers import checked, open_page, wait_for_form

FIRSTS, SECONDS = ["Red", "red", "blue", "old"], ["cat", "dog", "car", "door"]
PAIRS = [(a, b) for a in FIRSTS for b in SECONDS]
LINES = ['Well, "red cat"', "a red dog, a cat", "the old car", "the old car", 'a 6" door', "blue dog", "old cat, blue"]


@pytest.fixture
def words():
    names = [*FIRSTS, *SECONDS, *(a + b for a, b in PAIRS), "oddcat", "redbluecar", "whole"]
    return dict(zip(names, np.random.default_rng(0).standard_normal((len(names), 6)).round(3), strict=True))


@pytest.fixture
def vectors(words, tmp_path):
    (path := tmp_path / "vectors.txt").write_text("".join(f"{w} {' '.join(map(str, v))}\n" for w, v in words.items()))
    return path


@pytest.fixture
def table(tmp_path):
    rows = [(a + b, a, b) for a, b in PAIRS] + [("oddcat", "odd", "cat"), ("redbluecar", "red|blue", "car")]
    frame = pd.DataFrame([*rows, ("whole", "", "door")], columns=["stim", "c1", "c2"])
    frame.assign(rating=np.arange(19) / 4, kind=["x", "y"] * 9 + ["x"]).to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


@pytest.fixture
def phrases():
    return pd.DataFrame([(f"{a} {b}", a, b) for a, b in PAIRS[4:]], columns=["text", "c1", "c2"])


def test_parts_come_from_the_word_vectors_as_a_file_or_as_an_encoder(words, vectors, table):
    encoder = f"static:{vectors}"
    for study in (
        read_study(vectors, table, parts="c1,c2"),
        read_study(table, encoder=encoder, parts=["c1", "c2"]),
        analyze(pd.read_csv(table), encoder=encoder, parts="c1,c2", permutations=0).study,
    ):
        first, second = (dict(zip(study.ids, each, strict=True)) for each in study.parts.slot_vectors())
        for a, b in PAIRS:
            assert_allclose([first[a + b], second[a + b]], [words[a], words[b]], atol=1e-6)
        assert_allclose(first["redbluecar"], words["red"] + words["blue"], atol=1e-6)
        assert not first["whole"].any()
        assert "oddcat" not in first
        assert any("1 of 9: 'odd'" in note for note in study.notes)
        assert any("Left out 1 entity" in note and "oddcat" in note for note in study.notes)
        assert set(study.attribute_columns) == {"c1", "c2"}
        assert not any("odd" in name for name in study.attribute_names)
    assert set(read_study(vectors, table, parts="c1,c2", use="kind").attribute_columns) == {"kind"}


def test_too_many_parts_to_be_attributes_are_still_parts(tmp_path):
    names = [f"w{i}" for i in range(5200)]
    (tmp_path / "v.txt").write_text("".join(f"{name} {i}.5 1.5\n" for i, name in enumerate(names)))
    pd.DataFrame({"id": names, "a": names[::-1], "b": names[:2] * 2600}).to_csv(tmp_path / "t.csv", index=False)
    study = read_study(tmp_path / "v.txt", tmp_path / "t.csv", parts="a,b")
    assert (len(study.attribute_names), len(study.parts.vocabulary)) == (2502, 5200)


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n\r\n", "utf-16")])
def test_plain_lines_are_texts(vectors, tmp_path, ending, encoding):
    (path := tmp_path / "lines.txt").write_bytes(ending.join(LINES).encode(encoding))
    study = read_study(path, parts="words", encoder=f"static:{vectors}")
    assert list(study.texts) == LINES
    assert set(study.attribute_names) == {"red", "cat", "a", "dog", "the", "old", "car", "blue"}
    assert study.parts.sizes.tolist() == [2, 3, 2, 2, 1, 2, 3]
    assert any("skipped" in note and "'well'" in note for note in study.notes)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("red cat, please\nred dog, thanks\nold dog, yes\n", {"words"}),
        ("text\nred cat\nred dog\nold dog\n", {"words"}),
        ("item,kind\nred cat,x\nred dog,x\nold dog,y\n", {"kind"}),
        ("Survey\nsentence, kind\nred cat, x\nred dog, x\nold dog, y\n", {"kind"}),
    ],
)
def test_lines_are_told_from_tables(vectors, tmp_path, content, columns):
    (path := tmp_path / "texts.txt").write_text(content)
    study = read_study(path, parts="words", encoder=f"static:{vectors}")
    assert (len(study), set(study.attribute_columns)) == (3, columns)


@pytest.mark.parametrize(("count", "expected"), [(50, 20), (1000, 100), (50_000, 500)])
def test_the_words_that_are_attributes_grow_with_the_texts(count, expected):
    texts = [" ".join(f"w{n}" for n in row) for row in np.random.default_rng(0).zipf(1.2, (count, 12))]
    names, matrix, _ = common_words("texts", texts)
    assert len(names) == expected
    assert matrix[:, [3]].toarray().ravel().tolist() == [names[3] in text.split() for text in texts]


def test_a_recorded_model_is_loaded_only_by_name_and_keeps_its_layer(tiny, phrases, tmp_path):
    model, table, out = str(tiny["bert"]), tmp_path / "t.csv", tmp_path / "v.npz"
    phrases.to_csv(table, index=False)
    composcope.encode(table, model, all_layers=True).save(out)
    with pytest.raises(InputError, match="name it yourself"):
        read_study(out, table, parts="c1,c2")
    for layer, recorded in ((1, "1"), (2, None)):
        study = read_study(out, table, parts="c1,c2", encoder=model, layer=layer)
        assert study.provenance.get("layer") == recorded
        expected = encode(model, study.parts.vocabulary, all_layers=True).layers[layer]
        assert_allclose(study.parts.vectors, expected, atol=1e-5)
    analyze(read_study(out, table, layer=1), permutations=0).save(saved := tmp_path / "s.composcope")
    with pytest.raises(InputError, match="name it yourself"):
        load(saved, parts="words")
    reopened = load(saved, parts="words", encoder=model, permutations=0).study
    assert reopened.digest == with_parts(read_study(saved), "words", model).digest


def test_an_encoder_beside_embeddings_makes_only_the_parts_and_is_checked(vectors, phrases):
    model = f"static:{vectors}"
    own = encode(model, list(phrases.text)).vectors
    for embeddings, is_warned in ((own, False), (own[::-1], True)):
        result = analyze(embeddings, phrases, encoder=model, parts="c1,c2", permutations=0)
        assert_array_equal(result.study.embeddings, embeddings)
        assert any("own vectors" in each for each in result.warnings) == is_warned
    with pytest.raises(InputError, match="6 dimensions"):
        analyze(own[:, :4], phrases, encoder=model, parts="c1,c2")
    with pytest.raises(InputError, match="Name that model"):
        analyze(own, phrases, parts="c1,c2")


def test_the_default_model_is_used_and_named(minilm):
    result = analyze(LINES, parts="words", permutations=0)
    assert any(f"{minilm} makes them" in each for each in result.warnings)
    assert_allclose(result.study.parts.vectors, encode(minilm, result.study.parts.vocabulary).vectors, atol=1e-5)


def test_a_saved_study_keeps_its_parts_without_the_encoder(vectors, table, tmp_path):
    result = analyze(table, encoder=f"static:{vectors}", parts="c1,c2", residuals_of="sum", permutations=9)
    result.save(saved := tmp_path / "s.composcope")
    vectors.unlink()
    assert load(saved).to_dict() == load(saved, parts="c1,c2").to_dict() == result.to_dict()


def test_columns_are_kept_and_one_to_test_against_is_no_attribute(vectors, table):
    study = read_study(vectors, table, against="rating")
    assert set(study.attribute_columns) == {"c1", "c2", "kind"}
    assert list(study.columns) == ["c1", "c2", "kind", "rating"]
    assert study.label_columns == ["c1", "c2", "kind"]
    assert list(study.columns["rating"]) == list(pd.read_csv(table, dtype=str).set_index("stim").rating[study.ids])
    assert "rating" in read_study(vectors, table, against="rating", use="c1,rating").attribute_names


def test_dimensions_and_hundreds_of_flags_are_not_kept_as_text():
    rng = np.random.default_rng(0)
    layers = [pd.DataFrame(rng.random((40, 20))).add_prefix(f"{name}_") for name in "ab"]
    flags = pd.DataFrame(rng.integers(2, size=(40, 300))).add_prefix("has_")
    study = analyze(pd.concat([*layers, flags], axis=1).assign(score=np.arange(40) / 3), permutations=0).study
    assert "score" in study.columns
    assert len(study.columns) <= 31


def test_the_command_and_its_recipe(vectors, table):
    origin = recipes.Origin.of(ReadOptions(parts=["c1", "c2"]), Source.at(vectors), Source.at(table))
    workspace = Workspace(read_study(vectors, table, parts="c1,c2"), permutations=9)
    command = shlex.split(recipes.command(origin, workspace))[1:]
    exec(recipes.python(origin, workspace), names := {})
    assert json.loads(run(*command, "--json").stdout)["composition"] == names["result"].to_dict()["composition"]
    command += ["--against", "rating,kind", "--residuals-of", "sum"]
    printed = json.loads(run(*command, "--json").stdout)
    assert [each["column"] for each in printed["against"]] == ["rating", "kind"]
    assert printed["settings"]["residuals_of"] == "sum"
    assert "against rating" in run(*command).stdout


def test_the_command_swaps_two_columns(tiny, tmp_path):
    rows = [(f"{a} sees {b}", a, b) for a in SECONDS + FIRSTS[1:] for b in SECONDS + FIRSTS[1:] if a != b]
    pd.DataFrame(rows, columns=["text", "who", "whom"]).to_csv(table := tmp_path / "t.csv", index=False)
    command = ["analyze", table, "--encoder", tiny["bert"], "--swap", "who,whom", "--permutations", 9]
    expected = analyze(table, encoder=str(tiny["bert"]), permutations=9).swap("who", "whom")
    assert json.loads(run(*command, "--json").stdout)["swap"]["accuracy"] == expected.accuracy
    assert "order" in run(*command).stdout


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--parts", "c1,c3"], "no column 'c3'"),
        (["--parts", ""], "No parts are named"),
        (["--against", "score"], "no column 'score'"),
        (["--against", "rating", "--adjust-for", "size"], "no column 'size'"),
        (["--adjust-for", "kind"], "--against"),
        (["--swap", "c1"], "two columns"),
        (["--swap", "c1,c9"], "no column 'c9'"),
        (["--residuals-of", "best"], "No model is called"),
    ],
)
def test_mistakes_are_named_before_the_model_is_opened(table, options, said):
    with pytest.raises(InputError, match=said):
        run("analyze", table, "--encoder", "static:absent.txt", *options)


def encoded(app):
    app.button(key="encode").click().run()
    result = wait_for_form(app, "encoding")
    checked(app.run())
    return result[0].study


def test_the_page_takes_pasted_texts_and_columns_of_parts(vectors, table, phrases):
    app = open_page("Data")
    assert "nothing to encode" in app.button(key="encode").click().run().error[0].value
    app.text_input(key="encoder_model").set_value(f"static:{vectors}")
    app.text_area(key="pasted_texts").set_value("\n".join(phrases.text))
    study = encoded(app)
    assert study.parts.slots == ("first", "second")
    assert list(study.columns["second"]) == list(phrases.c2)
    app.text_area(key="pasted_texts").set_value("\n".join(LINES))
    assert encoded(app).parts.is_words
    app.file_uploader(key="texts_file").set_value(("t.csv", table.read_bytes(), "text/csv")).run()
    next(each for each in app.radio if each.label == "Parts").set_value("Columns").run()
    next(each for each in app.multiselect if "parts" in each.label).set_value(["c1", "c2"]).run()
    assert encoded(app).parts.slots == ("c1", "c2")


def test_the_page_offers_parts_for_word_vectors(vectors, table):
    app = open_page("Data")
    app.text_input(key="embeddings_path").set_value(str(vectors))
    app.text_input(key="attributes_path").set_value(str(table)).run()
    checked(next(each for each in app.multiselect if "parts" in each.label).set_value(["c1", "c2"]).run())
    assert "8 parts have a vector" in app.success[0].value


def test_real_compounds_follow_peoples_ratings(shared, tmp_path):
    rows = pd.read_csv(shared / "data" / "ladec.csv", keep_default_na=False, na_values=[""])
    rows = rows[(rows.correctParse == "yes") & rows.ratingcmp.notna()].drop_duplicates("stim")
    rows[["stim", "c1", "c2", "ratingcmp"]].to_csv(table := tmp_path / "ladec.csv", index=False)
    encoder = f"static:{shared / 'data' / 'word2vec-subset.bin.gz'}"
    options = [
        "--parts",
        "c1,c2",
        "--against",
        "ratingcmp",
        "--residuals-of",
        "weighted",
        "--permutations",
        0,
        "--json",
    ]
    printed = json.loads(run("analyze", table, "--encoder", encoder, *options).stdout)
    assert printed["data"]["entities"] == 1148
    assert printed["composition"]["sum"]["cosine"] == pytest.approx(0.354, abs=0.0005)
    assert printed["composition"]["weighted"]["r2"] == pytest.approx(0.0944, abs=0.0001)
    assert printed["against"][0]["spearman"] <= -0.45


def test_the_words_explain_real_sentences(sgd_files, minilm, tmp_path):
    texts = pd.read_csv(sgd_files[1]).text
    (path := tmp_path / "sentences.txt").write_text("\n".join(texts), encoding="utf-8")
    result = analyze(path, parts="words", permutations=0)
    assert len(result.study) == len(texts)
    assert result.composition.r2.drop("labels").max() >= 0.65
