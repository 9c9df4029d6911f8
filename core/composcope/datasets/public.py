"""The registry of public data sets, with their licences, and the code that finds or downloads them."""

import os
from dataclasses import dataclass
from pathlib import Path

from composcope import paths
from composcope.errors import InputError, certificate_fault, format_names
from composcope.paths import expanded
from composcope.progress import Progress, silent

TIMEOUT_SECONDS = 30
CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class RemoteFile:
    path: str  # inside a data folder
    url: str
    checksum: str | None  # "sha256:..." or "md5:..."; None if the checksum is not known


class DownloadError(Exception):
    """A download failed. The message gives only the reason, and the caller adds the remedy."""


def fetch(file: RemoteFile, folder: Path, progress: Progress) -> None:
    """Download the file into the folder, unless an intact copy is there. A failure leaves no partial file."""
    import pooch
    import requests

    target = folder / file.path

    def stream(url: str, partial: str, _: object) -> None:
        # pooch's own downloader can neither report to a callback nor be cancelled.
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response, Path(partial).open("wb") as output:
            response.raise_for_status()
            length = response.headers.get("content-length", "")
            total = int(length) if length.isdecimal() else 0
            for chunk in response.iter_content(CHUNK_BYTES):
                output.write(chunk)
                done = response.raw.tell()  # as sent, which may be compressed
                progress(f"Downloading {target.name} (kB)", done // 1000, max(done, total) // 1000)

    pooch.get_logger().setLevel("WARNING")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        pooch.retrieve(file.url, file.checksum, target.name, target.parent, downloader=stream)
    except requests.HTTPError as error:
        raise DownloadError(f"the server answered {str(error).partition(' ')[0]}") from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise DownloadError("the download was cut off") from error
    except requests.RequestException as error:
        raise DownloadError(certificate_fault(error, "REQUESTS_CA_BUNDLE") or "the server cannot be reached") from error
    except ValueError as error:
        raise DownloadError("what arrived does not match its checksum, and was discarded") from error
    except OSError as error:
        raise DownloadError(f"{target.parent} cannot be written ({error.strerror})") from error


@dataclass(frozen=True)
class PublicData:
    key: str
    title: str
    size: str
    licence: str
    credit: str
    files: tuple[RemoteFile, ...]
    alternatives: tuple[str, ...] = ()  # single files that hold the same data in another form

    @property
    def place(self) -> str:
        """Return the name, inside a data folder, of the single file or of the folder that holds all the files."""
        return self.files[0].path.partition("/")[0]

    @property
    def terms(self) -> str:
        return f"{self.title} ({self.size}; {self.licence}; {self.credit})"


_RAW = "https://raw.githubusercontent.com"
_SGD = f"{_RAW}/google-research-datasets/dstc8-schema-guided-dialogue/292c87e09f0e06f12a05c1d8eecd9b7cdd5d9c00"
_WN18RR = f"{_RAW}/villmow/datasets_knowledge_embedding/9e392453d6804d1f51c13e5650ae58ed48b638d5/WN18RR"
_PUD = f"{_RAW}/UniversalDependencies/UD_English-PUD/f16eba4ae7f3d161870ed320676c5088b8fa476c"
_LADEC = "https://ualberta.scholaris.ca/bitstreams/61f74459-f332-4bbe-bf9f-92c97480f5c2/download"
_MOVIELENS = "https://files.grouplens.org/datasets/movielens"
_MOVIELENS_TERMS = "Research only, no redistribution", "Harper and Konstan 2015"


def _listed(key: str, origin: str) -> tuple[RemoteFile, ...]:
    """List the files that are named in the `sha256sum` output stored beside this module."""
    lines = Path(__file__).with_name(f"{key}.sha256").read_text().splitlines()
    return tuple(
        RemoteFile(f"{key}/{path}", f"{origin}/{path}", f"sha256:{digest}") for digest, path in map(str.split, lines)
    )


def _single(url: str, checksum: str) -> tuple[RemoteFile]:
    return (RemoteFile(url.rpartition("/")[2], url, checksum),)


PUBLIC = {
    data.key: data
    for data in (
        PublicData(
            "sgd",
            "Schema-Guided Dialogue",
            "261 MB in 127 files",
            "CC BY-SA 4.0",
            "Rastogi et al. 2020",
            _listed("sgd", _SGD),
            alternatives=("sgd.zip",),
        ),
        PublicData(
            "morpholex",
            "MorphoLex",
            "one workbook of about 68,600 words",
            "CC BY-NC-SA 4.0",
            "Sánchez-Gutiérrez et al. 2018",
            _single(
                "https://github.com/hugomailhot/MorphoLex-en/raw/master/MorphoLEX_en.xlsx",
                "sha256:5bc425fbb710f3d63cab69e77ee731fa466653ed0ace94937cac6c1fd6de52c6",
            ),
            alternatives=("morpholex.tsv",),
        ),
        PublicData(
            "ladec",
            "LADEC",
            "about 4 MB",
            "CC BY-NC 4.0",
            "Gagné, Spalding and Schmidtke 2019",
            (RemoteFile("LADECv1-2019.csv", _LADEC, None),),
            alternatives=("ladec.csv",),
        ),
        PublicData(
            "ml-1m",
            "MovieLens 1M",
            "about 6 MB",
            *_MOVIELENS_TERMS,
            _single(f"{_MOVIELENS}/ml-1m.zip", "md5:c4d9eecfca2ab87c1945afe126590906"),
        ),
        PublicData(
            "ml-100k",
            "MovieLens 100K",
            "about 5 MB",
            *_MOVIELENS_TERMS,
            _single(f"{_MOVIELENS}/ml-100k.zip", "md5:0e33842e24a9c977be4e0107933c0723"),
        ),
        PublicData("wn18rr", "WN18RR", "7.7 MB in 6 files", "MIT", "Dettmers et al. 2018", _listed("wn18rr", _WN18RR)),
        PublicData(
            "pud",
            "Universal Dependencies, English PUD",
            "1.4 MB",
            "CC BY-SA 3.0",
            "Zeman et al. 2017",
            _single(
                f"{_PUD}/en_pud-ud-test.conllu",
                "sha256:c80584f2bc2b31d5bada78a1136f9feec7ac49e5e18898db02dea434b5b8f0aa",
            ),
        ),
        PublicData(
            "unimorph-mlt",
            "UniMorph, Maltese",
            "0.1 MB",
            "CC BY-SA 3.0",
            "the UniMorph project",
            (
                RemoteFile(
                    "unimorph-mlt",
                    f"{_RAW}/unimorph/mlt/9f60b87c1d391b5316caa6d868eb118341d06043/mlt",
                    "sha256:1d46d8f620cdf65c1d67893f819f3839f3bf466f24c289b10be98d2f788db388",
                ),
            ),
        ),
        PublicData(
            "treebank",
            "Penn Treebank sample",
            "1.7 MB",
            "© LDC, non-commercial use",
            "Marcus et al. 1993",
            _single(
                f"{_RAW}/nltk/nltk_data/gh-pages/packages/corpora/treebank.zip",
                "sha256:9da92d76c3666cfb6cddeaed0f7e86b344cce0f0928a286d439e555f19c37399",
            ),
        ),
    )
}


def download_folder() -> Path:
    return paths.cache_folder() / "data"


def data_folders() -> list[Path]:
    """List the folders that are searched for public data, in order."""
    named = os.environ.get("COMPOSCOPE_DATA")
    return [*([expanded(named)] if named else []), download_folder()]


def locate(key: str) -> Path | None:
    """Find a local copy, or return None. Its checksum is not verified, since a user's copy may have been repacked."""
    data = _data(key)
    for folder in data_folders():
        if all((folder / file.path).is_file() for file in data.files):
            return folder / data.place
        for name in data.alternatives:
            if (folder / name).is_file():
                return folder / name
    return None


def is_at_hand(key: str) -> bool:
    return locate(key) is not None


def obtain(key: str, *, download: bool, progress: Progress = silent) -> Path:
    """Return the path of the data set's file or folder, or of one of its `alternatives`.

    Nothing is fetched unless `download` is true. Files that arrived before an interruption are kept.
    """
    if (path := locate(key)) is not None:
        return path
    data, folder = _data(key), download_folder()
    if not download:
        raise InputError(
            f"{data.terms} is not on this computer. Allow the download (--download). Or: {where_to_put(key)}"
        )

    def by_file(done: int) -> Progress:
        return lambda *_: progress(f"Downloading {data.title}", done, len(data.files))

    for done, file in enumerate(data.files):
        try:
            fetch(file, folder, progress if len(data.files) == 1 else by_file(done))
        except DownloadError as error:
            raise InputError(
                f"{Path(file.path).name} of {data.title} could not be downloaded: {error}. "
                f"Try again. Or: {where_to_put(key)}"
            ) from error
    progress(f"Downloading {data.title}", len(data.files), len(data.files))
    return folder / data.place


def where_to_put(key: str) -> str:
    """Explain how to supply the data by hand, without a connection."""
    data, folder = _data(key), data_folders()[0]
    first, last = data.files[0], data.files[-1]
    steps = f"Save {first.url} as {folder / first.path}"
    if len(data.files) > 1:
        steps += f", and likewise all {len(data.files)} files, up to {last.path}"
    if data.alternatives:
        steps += f". A copy named {' or '.join(data.alternatives)} in {folder} also serves"
    return f"{steps}. COMPOSCOPE_DATA names the folder that is searched first."


def _data(key: str) -> PublicData:
    if key not in PUBLIC:
        raise InputError(f"No public data set is called '{key}'. Choose from {format_names(PUBLIC, 20)}.")
    return PUBLIC[key]
