"""Image files as people save them, and the studies that hold them."""

import io
import shutil
import unicodedata
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import composcope
from composcope import InputError
from composcope.api.loading import load_study
from composcope.export.report import report_html
from composcope.readers.columns.options import ReadOptions
from composcope.readers.files.images import as_seen, open_image
from composcope.readers.files.source import Source, zipped
from composcope.study.limits import Limits
from tests.conftest import ROOT


def saved(image, kind="PNG", **options):
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def seen(content):
    return np.asarray(as_seen(open_image(content)))


def test_an_image_is_seen_as_a_viewer_shows_it():
    upright = Image.fromarray(np.arange(18, dtype=np.uint8).reshape(2, 3, 3))
    (exif := Image.Exif())[0x0112] = 6
    assert_array_equal(seen(saved(upright.rotate(90, expand=True), exif=exif)), upright)
    for clear in (Image.new("RGBA", (2, 2)), Image.new("LA", (2, 2))):
        assert (seen(saved(clear)) == 255).all()
    assert (seen(saved(Image.new("P", (2, 2)), "GIF", transparency=0)) == 255).all()
    assert (seen(saved(Image.fromarray(np.full((2, 2), 100 * 257, np.uint16)))) == 100).all()
    assert seen(saved(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG"))[0, 0].tolist() == [255, 0, 0]


def shown_beside_vectors(source, **options):
    vectors = np.random.default_rng(0).normal(size=(25, 8))
    return load_study(vectors, source, ReadOptions(images="file", use="bar,ground", **options)).study


def test_every_bad_file_is_listed_before_the_model_is_loaded(table):
    files = [table.parent / name for name in pd.read_csv(table)["file"]]
    files[0].unlink(), files[1].unlink(), files[2].write_text("<svg/>")
    files[3].write_bytes(saved(Image.effect_noise((64, 64), 50), "JPEG")[:900])
    Image.new("1", (9000, 9000)).save(files[4])
    with pytest.raises(InputError) as refusal:
        composcope.analyze(table, images="file", encoder="no/such-model")
    for fault, names in (("2 are missing", files[:2]), ("1 is not in PNG", files[2:3]), ("1 is damaged", files[3:4])):
        assert all(file.name in str(refusal.value).partition(fault)[2].partition("'.")[0] for file in names)
    assert "larger than 64 million pixels: 'drawings/red on plum.png'" in str(refusal.value)


def test_too_many_files_are_refused_before_any_is_opened(table):
    shutil.rmtree(table.parent / "drawings")
    with pytest.raises(InputError, match="25 images, and the limit is 24"):
        shown_beside_vectors(replace(Source.at(table), limits=Limits(images=24)))


def test_a_zip_from_any_system_and_loose_uploads_read_like_the_folder(table, monkeypatch):
    rows, expected = pd.read_csv(table), shown_beside_vectors(table)
    files = {name: (table.parent / name).read_bytes() for name in rows["file"]}
    loose = {name.partition("/")[2]: content for name, content in files.items()} | {"t.csv": table.read_bytes()}
    windows = rows.assign(file=rows["file"].str.replace("/", "\\")).to_csv(index=False).encode()
    nested = {f"my study/{name}": content for name, content in (files | {"t.csv": windows, "README.txt": b""}).items()}
    nested |= {"__MACOSX/my study/._t.csv": b"", "other/red on tan.png": b""}
    # macOS decomposes accents, and does not mark its names as UTF-8.
    accented = rows.assign(file=rows["file"].str.replace(" on ", " à ")).to_csv(index=False).encode()
    mac = zipped({name.replace(" on ", " XXX "): content for name, content in files.items()} | {"t.csv": accented})
    mac = mac.replace(b" XXX ", unicodedata.normalize("NFD", " à ").encode())
    for content in (zipped(loose), zipped(nested), mac):
        assert list(shown_beside_vectors(Source("upload.zip", content)).images) == list(expected.images)
    monkeypatch.chdir(table.parent)
    assert list(shown_beside_vectors(rows).images) == list(expected.images)
    with pytest.raises(InputError, match="holds images and no table"):
        shown_beside_vectors(Source("upload.zip", zipped(files)))


def test_an_upload_never_names_a_file_on_the_server(table, monkeypatch):
    monkeypatch.chdir(table.parent)
    rows = pd.read_csv(table)
    for names in (rows["file"], f"{table.parent}/" + rows["file"], "../study/" + rows["file"]):
        content = rows.assign(file=names).to_csv(index=False).encode()
        with pytest.raises(InputError, match="came without its images"):
            shown_beside_vectors(Source("table.csv", content))
        with pytest.raises(InputError, match="25 are missing from upload"):
            shown_beside_vectors(Source("upload.zip", zipped({"table.csv": content, "other.png": b""})))


def test_a_saved_study_opens_without_its_files(models, table, tmp_path):
    result = composcope.analyze(table, images="file", captions="caption,foil", encoder=models["clip"], permutations=0)
    assert set(result.study.attribute_columns) == {"bar", "ground"}
    assert result.residuals["id"].iloc[0] == "drawings/gold on tan.png"
    result.save(path := tmp_path / "images.composcope")
    shutil.rmtree(table.parent)
    reopened = composcope.load(path)
    assert (reopened.study.digest, reopened.to_dict()) == (result.study.digest, result.to_dict())
    assert reopened.study.thumbnails(["drawings/gold on tan.png"])[0] in report_html(reopened)
    assert str(table.parent).encode() not in zipfile.ZipFile(path).read("composcope.json")
    with pytest.raises(InputError, match="keeps only thumbnails"):
        composcope.load(path, encoder=models["vit"])


def test_the_stored_study_of_format_3_keeps_its_thumbnails_and_captions():
    result = composcope.load(ROOT / "tests/saved/format-3-images.composcope", where="bar=red,blue,gold")
    worst = result.study.images[list(result.study.ids).index("drawings/gold on tan.png")]
    assert Image.open(io.BytesIO(worst.thumbnail)).convert("L").getextrema() == (0, 0)
    assert result.match.table["right"].value_counts().to_dict() == {"a blue cat": 10, "a red cat": 5}


def test_a_file_of_one_folder_never_stands_in_for_that_of_another(table):
    rows = pd.read_csv(table)
    names = rows["bar"] + "/" + rows["ground"] + ".png"
    files = {new: (table.parent / old).read_bytes() for new, old in zip(names, rows["file"], strict=True)}
    listed = {"t.csv": rows.assign(file=names).to_csv(index=False).encode()}
    deeper = shown_beside_vectors(Source("a.zip", zipped(listed | {f"images/{k}": v for k, v in files.items()})))
    assert list(deeper.images) == list(shown_beside_vectors(table).images)
    for prefix, missing in (("", 20), ("red/", 25)):
        only_red = {name.removeprefix(prefix): content for name, content in files.items() if name.startswith("red")}
        with pytest.raises(InputError, match=f"{missing} are missing"):
            shown_beside_vectors(Source("a.zip", zipped(listed | only_red)))


def test_repeated_images_are_joined_by_name_and_are_no_attribute(models, table, tmp_path):
    twice = pd.concat([pd.read_csv(table)] * 2).drop(columns=["caption", "foil"])
    twice.to_csv(table, index=False)
    composcope.encode(table, models["clip"], images="file").save(vectors := tmp_path / "v.npz")
    twice.sample(frac=1, random_state=0).to_csv(table, index=False)
    joined, direct = (
        composcope.read_study(*files, images="file", encoder=model)
        for files, model in (([vectors, table], None), ([table], models["clip"]))
    )
    assert_array_equal(joined.embeddings, direct.embeddings[pd.Index(direct.ids).get_indexer(joined.ids)])
    assert len(composcope.sweep(table, vectors, images="file", permutations=0).scores()) == 1
    assert set(composcope.analyze(direct.embeddings, table, permutations=0).study.attribute_columns) == {
        "bar",
        "ground",
    }


def test_a_sweep_does_not_encode_file_names_and_a_dark_16_bit_image_is_refused(models, table):
    pd.read_csv(table).drop(columns=["caption", "foil"]).to_csv(table, index=False)
    with pytest.raises(InputError, match="names image files"):
        composcope.sweep(table, models=models["clip"])
    with pytest.raises(InputError, match="would look black"):
        seen(saved(Image.fromarray(np.full((2, 2), 4000, np.uint16))))
