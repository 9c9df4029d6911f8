import io

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from composcope.api import read_study
from composcope.encoders.encode import encode
from composcope.errors import InputError
from composcope.readers.templates import templates
from tests.encoders.helpers import run
from tests.ui.helpers import checked, open_page, wait_for_form

WORDS = "word,kind\nred,colour\nblue,colour\ngreen,colour\ncat,animal\ndog,animal\nNew York,place\n"


@pytest.mark.parametrize("columns", [["id", "text", "colour", "thing"], ["text", "colour", "thing"]])
def test_analyze_joins_the_output_to_a_reordered_table(tiny, tmp_path, columns):
    frame = pd.read_csv(io.BytesIO(templates()["attributes.csv"]))[columns]
    table, out = tmp_path / "table.csv", tmp_path / "vectors.npz"
    frame.to_csv(table, index=False)
    assert "3 layers" in run("encode", table, "--model", tiny["bert"], "--out", out, "--all-layers").stdout
    frame[::-1].to_csv(table, index=False)
    for asked, layer in ((None, 2), (0, 0)):
        study = read_study(out, table, layer=asked)
        assert_array_equal(study.embeddings, encode(tiny["bert"], list(study.labels), all_layers=True).layers[layer])
    run("analyze", out, table, "--permutations", 9, "--json")


def test_words_with_no_vector_are_reported_and_left_out(glove, tmp_path):
    (table := tmp_path / "words.csv").write_text(WORDS)
    out = tmp_path / "vectors.npz"
    assert "'green'" in run("encode", table, "--model", glove, "--out", out, "--id", "word", "--text", "word").stderr
    assert list(read_study(out, table).ids) == ["red", "blue", "cat", "dog", "New York"]


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("v.npy", [], "End the name in .npz"),
        ("table.csv", [], "would be overwritten"),
        ("v.npz", ["--text", "absent"], "absent"),
        ("v.npz", ["--id", "absent"], "absent"),
        ("v.npz", [], "'b'.*has no text"),
    ],
)
def test_mistakes_are_named(glove, tmp_path, name, options, said):
    (table := tmp_path / "table.csv").write_text("id,text,kind\na,red cat,x\nb,,y\nc,blue dog,x\n")
    with pytest.raises(InputError, match=said):
        run("encode", table, "--model", glove, "--out", tmp_path / name, *options)


def encoded_on_page(app, content):
    app.file_uploader(key="texts_file").set_value(("texts.csv", content, "text/csv")).run()
    next(button for button in app.button if button.label == "Encode").click().run()
    result = wait_for_form(app, "encoding")
    checked(app.run())
    return result[0].study


def test_the_page_records_its_options(tiny):
    app = open_page("Data")
    app.text_input(key="encoder_model").set_value(tiny["llama"])
    app.selectbox(key="pooling").set_value("last")
    app.checkbox(key="untrained").check()
    study = encoded_on_page(app, templates()["attributes.csv"])
    assert study.provenance["encoder"] == f"{tiny['llama']},pooling=last,untrained,bos=yes"
    assert_array_equal(study.embeddings, encode(study.provenance["encoder"], list(study.texts)).vectors)


def test_the_page_says_before_encoding_that_a_model_expects_a_prompt():
    app = open_page("Data")
    for model, is_told in (("intfloat/e5-small-v2", True), ("intfloat/e5-small-v2,prompt=query:", False)):
        checked(app.text_input(key="encoder_model").set_value(model).run())
        assert any("expects a prompt" in info.value for info in app.info) == is_told


def test_the_page_drops_entities_with_no_vector_and_says_so(glove):
    app = open_page("Data")
    app.text_input(key="encoder_model").set_value(glove)
    assert list(encoded_on_page(app, WORDS.encode()).ids) == ["red", "blue", "cat", "dog", "New York"]
    assert any("1 word has no vector" in caption.value for caption in app.caption)


def test_a_result_or_an_error_is_shown_only_with_its_own_inputs(glove, tmp_path):
    app = open_page("Data")
    app.text_input(key="encoder_model").set_value(glove)
    encoded_on_page(app, WORDS.encode())
    assert app.success

    assert not checked(app.text_input(key="encoder_model").set_value("static:absent/vectors.txt").run()).success
    assert checked(app.text_input(key="encoder_model").set_value(glove).run()).success

    (tmp_path / "glove.txt").write_text("")
    app.button(key="encode").click().run()
    wait_for_form(app, "encoding")
    assert checked(app.run()).error
    assert app.button(key="use_encoded")

    app.file_uploader(key="texts_file").set_value(("other.csv", WORDS.encode(), "text/csv"))
    assert not checked(app.run()).error
    assert not app.success
