"""The upload tab, without a browser."""

import numpy as np
import pandas as pd

from tests.readers.samples import npy, sample, text, word2vec, workbook
from tests.ui.helpers import answer, checked, open_page

DATA = sample()


def uploaded(app, **files):
    for key, content in files.items():
        app.file_uploader(key=f"{key}_file").set_value((f"{key}.dat", content, "application/octet-stream"))
    return checked(app.run())


def labelled(widgets, start):
    return next(widget for widget in widgets if widget.label.startswith(start))


def adopted(app):
    checked(app.button(key="use_upload").click().run())
    return app.session_state["own_studies"][app.session_state["study"]]


def test_roles_can_be_changed():
    app = uploaded(open_page("Data"), embeddings=text(DATA.wide), attributes=text(DATA.attributes[1:]))
    assert "23 entities" in app.success[0].value
    assert "Joined by id" in app.success[0].value
    assert labelled(app.expander, "Rows left out").dataframe[0].value["Id"].tolist() == DATA.ids[:1]

    checked(labelled(app.multiselect, "Attribute columns").unselect("thing").run())
    assert "5 attributes" in app.success[0].value
    editor = next(table for table in app.dataframe if "Role" in table.value)
    row = editor.value["Column"].tolist().index("shiny")
    app.session_state[editor.key] = {"edited_rows": {row: {"Role": "category"}}, "added_rows": [], "deleted_rows": []}
    assert "6 attributes" in checked(app.run()).success[0].value


def test_layers_and_sheets_can_be_chosen():
    app = uploaded(open_page("Data"), embeddings=npy(np.stack([DATA.vectors, DATA.vectors + 1])))
    assert "Add a file under Attributes" in app.info[0].value
    uploaded(app, attributes=workbook(Other=DATA.attributes[["id", "shiny"]], Labels=DATA.attributes))
    checked(labelled(app.selectbox, "Layer").select("0").run())
    checked(labelled(app.selectbox, "Sheet").select("Labels").run())
    DATA.check(adopted(app))


def test_word_vectors_wait_for_their_attributes_and_a_failed_upload_leaves_the_study(tmp_path):
    app = uploaded(open_page("Data"), embeddings=word2vec(DATA, tmp_path))
    assert not app.error
    DATA.check(adopted(uploaded(app, attributes=text(DATA.attributes))))
    before = answer(app)
    uploaded(app, embeddings=b"<!DOCTYPE html><html>Sign in</html>")
    assert "HTML" in app.error[0].value
    assert answer(app) == before


def test_an_upload_may_have_one_gigabyte():
    assert open_page("Data").file_uploader(key="embeddings_file").proto.max_upload_size_mb == 1024


def said(element):
    return element.value.replace("\\", "")


def test_a_table_with_no_vectors_is_pointed_to_encode_texts():
    for table in (DATA.attributes, DATA.attributes[["id"]]):
        app = uploaded(open_page("Data"), embeddings=text(table))
        assert "use Encode texts or images on the Data page." in said(app.error[0])


def test_a_mistyped_path_keeps_the_other_upload(tmp_path):
    app = uploaded(open_page("Data"), attributes=text(DATA.attributes))
    checked(app.text_input(key="embeddings_path").set_value("~data/x.npy").run())
    assert "There is no file ~data/x.npy" in said(app.error[0])
    (path := tmp_path / "vectors.csv").write_bytes(text(DATA.wide))
    DATA.check(adopted(checked(app.text_input(key="embeddings_path").set_value(str(path)).run())))


def test_a_sheet_that_fails_can_be_unchosen():
    sheets = workbook(Labels=DATA.attributes, Empty=pd.DataFrame(columns=["id", "kind"]))
    app = uploaded(open_page("Data"), embeddings=text(DATA.wide), attributes=sheets)
    assert checked(labelled(app.selectbox, "Sheet").select("Empty").run()).error
    DATA.check(adopted(checked(labelled(app.selectbox, "Sheet").select("Labels").run())))
