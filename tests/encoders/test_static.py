import gzip
import urllib.request
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from composcope.encoders.encode import encode, input_embeddings
from composcope.errors import InputError
from tests.loopback import Quiet, listening, self_signed


def test_words_phrases_and_sentences(glove):
    for _ in range(2):  # the second is from the cache
        encoded = encode(glove, ["cat", "New York", "Red cat, purring!", "Cat", "no such"], all_layers=True)
        assert_allclose(encoded.vectors, [[0, 1, 0.5], [4, 4, 4], [0.5, 0.5, 0.5], [0, 0, 0], [0, 0, 0]])
        assert encoded.missing.tolist() == [False, False, False, True, True] and len(encoded.layers) == 1
        assert encoded.notes == [
            "4 words have no vector in glove.txt: 'Cat', 'no', 'purring', 'such'.",
            "2 texts have no vector at all, of 5.",
        ]


def test_a_changed_file_is_read_again(glove):
    encode(glove, ["cat"])
    Path(glove.removeprefix("static:")).write_text("cat 7.0 8.0\ndog 1.0 2.0\n")
    assert encode(glove, ["cat"]).vectors.tolist() == [[7, 8]]


def test_a_name_is_downloaded_once_and_off_standard_output(tmp_path, monkeypatch, capsys):
    from gensim import downloader

    def load(name, return_path):
        print("downloading")
        (tmp_path / name).mkdir()
        (path := tmp_path / name / f"{name}.gz").write_bytes(gzip.compress(b"2 2\ncat 1.0 2.0\ndog 3.0 4.0\n"))
        return str(path)

    monkeypatch.setattr(downloader, "BASE_DIR", str(tmp_path))
    monkeypatch.setattr(downloader, "load", load)
    for _ in range(2):
        assert encode("static:glove-twitter-25", ["dog"]).vectors.tolist() == [[3, 4]]
    assert capsys.readouterr() == ("", "downloading\n")


def test_a_certificate_is_named_though_gensim_only_logs_it(tmp_path, monkeypatch):
    from gensim import downloader

    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with listening(Quiet, self_signed(tmp_path)) as server:
        monkeypatch.setattr(downloader, "BASE_DIR", str(tmp_path))
        monkeypatch.setattr(downloader, "urlopen", lambda url: direct.open(server.url))
        with pytest.raises(InputError, match="certificate is not trusted"):
            encode("static:glove-twitter-25", ["dog"])


def test_mistakes_are_named(glove, tmp_path):
    (table := tmp_path / "table.csv").write_text("id,colour\na,red\nb,blue\n")
    for encoder, said in [(glove, "none of the texts"), (f"static:{table}", "no word"), ("static:x.bin", "no file")]:
        with pytest.raises(InputError, match=said):
            encode(encoder, ["zebra"])
    with pytest.raises(InputError, match="no input embeddings"):
        input_embeddings(glove, ["cat"])
