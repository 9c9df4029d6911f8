"""Finding and fetching public data. Every download goes to a loopback server."""

import hashlib
from dataclasses import replace

import pytest

from composcope.datasets.public import PUBLIC, PublicData, RemoteFile, download_folder, is_at_hand, obtain
from composcope.errors import InputError
from composcope.progress import Cancelled
from tests.browsing import free_port
from tests.loopback import Quiet, listening, self_signed

CONTENT = bytes(range(256)) * 1000


class Handler(Quiet):
    def do_GET(self):
        self.server.asked.append(self.path)
        fault = self.server.faults.get(self.path)
        self.send_response(404 if fault == "gone" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"cut": CONTENT[:100_000], "corrupt": CONTENT[::-1]}.get(fault, CONTENT))


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPOSCOPE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("COMPOSCOPE_DATA", str(tmp_path / "own"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def server(monkeypatch):
    with listening(Handler) as running:
        running.asked, running.faults = [], {}
        checksum = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"
        for key, names in {"one": ["one.zip"], "two": ["two/train/a.txt", "two/train/b.txt"]}.items():
            files = tuple(RemoteFile(name, f"{running.url}/{name}", checksum) for name in names)
            monkeypatch.setitem(PUBLIC, key, PublicData(key, "Sample", "256 kB", "CC0", "Someone 2020", files))
        yield running


def kept():
    return sorted(path.name for path in download_folder().rglob("*") if path.is_file())


def test_a_download_is_checked_reported_and_kept(server):
    reports = []
    path = obtain("one", download=True, progress=lambda *report: reports.append(report))
    assert path.read_bytes() == CONTENT
    assert ("Downloading one.zip (kB)", 256, 256) in reports
    assert obtain("one", download=False) == path
    assert server.asked == ["/one.zip"]


def test_without_consent_nothing_is_fetched_and_the_terms_are_given(server, tmp_path):
    with pytest.raises(InputError, match=r"256 kB; CC0; Someone 2020.*--download") as refusal:
        obtain("one", download=False)
    assert str(tmp_path / "own" / "one.zip") in str(refusal.value)
    assert not server.asked


@pytest.mark.parametrize(("fault", "reason"), [("cut", "cut off"), ("corrupt", "checksum"), ("gone", "answered 404")])
def test_a_bad_download_leaves_nothing_and_the_rest_is_resumed(server, fault, reason):
    server.faults["/two/train/b.txt"] = fault
    with pytest.raises(InputError, match=rf"b\.txt .*{reason}.*COMPOSCOPE_DATA"):
        obtain("two", download=True)
    assert kept() == ["a.txt"]
    assert not is_at_hand("two")
    server.faults.clear()
    assert (obtain("two", download=True) / "train" / "b.txt").read_bytes() == CONTENT
    assert server.asked.count("/two/train/a.txt") == 1


def test_a_cancelled_download_leaves_nothing(server):
    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        obtain("one", download=True, progress=cancel)
    assert kept() == []


def test_offline_it_says_which_file_to_put_where(server, tmp_path, monkeypatch):
    unheard = replace(PUBLIC["one"].files[0], url=f"http://127.0.0.1:{free_port()}/one.zip")
    monkeypatch.setitem(PUBLIC, "one", replace(PUBLIC["one"], files=(unheard,)))
    with pytest.raises(InputError, match="cannot be reached") as failure:
        obtain("one", download=True)
    assert f"Save {unheard.url} as {tmp_path / 'own' / 'one.zip'}" in str(failure.value)


def test_a_certificate_is_named_as_the_fault_and_the_remedy_works(server, tmp_path, monkeypatch):
    with listening(Handler, certificate := self_signed(tmp_path)) as secure:
        secure.asked, secure.faults = [], {}
        file = replace(PUBLIC["one"].files[0], url=f"{secure.url}/one.zip")
        monkeypatch.setitem(PUBLIC, "one", replace(PUBLIC["one"], files=(file,)))
        with pytest.raises(InputError, match=r"certificate is not trusted \(self.signed.*REQUESTS_CA_BUNDLE"):
            obtain("one", download=True)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        assert obtain("one", download=True).read_bytes() == CONTENT


def test_a_users_own_copy_comes_first_whatever_its_checksum(server, tmp_path):
    obtain("one", download=True)
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "one.zip").write_bytes(b"repacked")
    assert obtain("one", download=True).read_bytes() == b"repacked"


def test_every_data_set_is_found_in_the_shared_folder(shared, monkeypatch):
    monkeypatch.setenv("COMPOSCOPE_DATA", str(shared / "data"))
    found = [obtain(key, download=False).name for key in PUBLIC]
    assert found[:6] == ["sgd.zip", "morpholex.tsv", "ladec.csv", "ml-1m.zip", "ml-100k.zip", "wn18rr"]
    assert found[6:] == ["en_pud-ud-test.conllu", "unimorph-mlt", "treebank.zip"]
    for file in (file for key in ("wn18rr", "pud", "unimorph-mlt", "treebank") for file in PUBLIC[key].files):
        assert file.checksum == f"sha256:{hashlib.sha256((shared / 'data' / file.path).read_bytes()).hexdigest()}"
