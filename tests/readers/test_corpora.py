"""CoNLL-U, UniMorph, slots and intents, and tables of target words."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from composcope import InputError, read_study
from composcope.readers.assemble import read_entities
from composcope.readers.columns.options import ReadOptions
from composcope.readers.columns.texts import with_texts
from composcope.readers.files.source import Source, zipped
from composcope.readers.objects import annotated_table_of
from composcope.study.limits import Limits
from composcope.study.marked import IN_CONTEXT, SLOTS_IN_TEXT, Span, marked, shown, unmarked
from tests.readers.helpers import TREEBANK
from tests.readers.samples import npy, read

REQUESTS = [
    ("fly to new york today", "O O B-city I-city B-date", "book", "fly to [city : new york] [date : today]"),
    ("hello , you", "O O O", "greet", "hello , you"),
    ("rome paris # 1", "B-city B-city O O", "book", "[city : rome] [city: paris] # 1"),
]
TEXTS, TAGS, INTENTS, BRACKETS = map(list, zip(*REQUESTS, strict=True))
THREE_FILES = {
    name: "\n".join(lines).encode() for name, lines in (("seq.in", TEXTS), ("seq.out", TAGS), ("label", INTENTS))
}


def entities(content, limits=None, **options):
    if isinstance(content, str | bytes):
        content = Source("corpus", content.encode() if isinstance(content, str) else content, limits or Limits())
    choices = ReadOptions(**options)
    return read_entities(with_texts(annotated_table_of(content, choices), choices), choices)


@given(st.lists(st.text("a \\⟦⟧|\n"), min_size=5, max_size=5))
def test_any_text_survives_being_marked(pieces):
    before, first, between, second, label = pieces
    start = len(before + first + between)
    marks = [Span(len(before), len(before + first), label), Span(start, start + len(second))]
    text = before + first + between + second
    assert unmarked(marked(text, marks)) == (text, marks)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_each_word_of_a_treebank_is_an_entity_in_its_sentence(ending):
    words = entities(TREEBANK.replace("\n", ending))
    assert list(words.ids) == [f"a:{i}" for i in range(1, 9)] + [f"b:{i}" for i in range(1, 6)]
    assert list(words.texts[:5]) == ["We", "do", "n't", "say", '"']
    assert list(words.columns[IN_CONTEXT][[2, 5, 6, 9, 10]]) == [
        'We do⟦n\'t⟧ say "we".',
        'We don\'t say "⟦we⟧".',
        'We don\'t say "we⟦"⟧.',
        "Parlé ⟦du⟧ #\\|",
        "Parlé ⟦du⟧ #\\|",
    ]
    assert shown(words, 12) == ("Parlé du #|", [Span(10, 11)])
    assert words.describe_attributes(0) == "upos=PRON + deprel=nsubj + Number=Plur + PronType=Int + PronType=Rel"
    assert {"lemma", "upos", "feats", "deprel", "Tense"} <= set(words.columns)
    assert "1 empty node" in words.notes[0]
    assert "2 words are fused" in words.notes[1]


def test_where_comes_before_the_limits():
    tight = Limits(entities=5, attributes=4)
    verbs = entities(TREEBANK, tight, where="upos=VERB", use="lemma,Tense")
    assert verbs.attribute_names == ("lemma=parler", "lemma=say", "Tense=Past", "Tense=Pres")
    with pytest.raises(InputError, match="more than 5 words"):
        entities(TREEBANK, tight)
    with pytest.raises(InputError, match="no value 'NOUN'"):
        entities(TREEBANK, where="upos=NOUN")


def test_vectors_for_every_word_are_narrowed_after_they_are_paired():
    vectors = np.arange(26.0).reshape(13, 2)
    np.testing.assert_array_equal(read(npy(vectors), TREEBANK, where="upos=VERB").embeddings, vectors[[3, 8]])


def test_sentences_with_the_same_name_are_numbered():
    assert entities(f"{TREEBANK}\n{TREEBANK}").ids[-1] == "4:5"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("\tADP\t", "\t", "line 18, has 9 fields"), ("3\tle", "x\tle", "sentence at line 15: .*'x' is not a valid ID")],
)
def test_a_fault_in_a_treebank_is_placed(old, new, message):
    with pytest.raises(InputError, match=message):
        entities(TREEBANK.replace(old, new))


def test_unimorph():
    rows = "go\twent\tV;PST\ngo\twent\tV;PST\n\nput\tput\tV;PST\nput\tput\tV;NFIN\nbe\tis being\tV;NOM(3;SG)\n"
    forms = entities(rows)
    assert list(forms.texts) == ["went", "put", "put", "is being"]
    assert forms.describe_attributes(3) == "lemma=be + NOM + NOM:3 + NOM:SG + V"
    assert "1 exact repeat" in forms.notes[0]
    with pytest.raises(InputError, match="line 7, lacks"):
        entities(rows + "go\tgone\n")


def token_per_line(numbered):
    blocks = []
    for text, tags, intent, _ in REQUESTS:
        rows = enumerate(zip(text.split(), tags.split(), strict=True), start=1)
        lines = [f"{i}\t{token}\t{intent}\t{tag}" if numbered else f"{token} NN {tag}" for i, (token, tag) in rows]
        blocks.append("\n".join([f"# intent = {intent}", *lines]))
    return "-DOCSTART- -X- O\n\n" + "\n\n".join(blocks)


SLOT_FORMS = {
    "three files": lambda: zipped(THREE_FILES),
    "tags": lambda: pd.DataFrame({"tags": TAGS, "words": TEXTS, "intent": INTENTS}).to_csv(index=False),
    "lists": lambda: pd.DataFrame({"tokens": map(str.split, TEXTS), "ner": map(str.split, TAGS), "intent": INTENTS}),
    "brackets": lambda: pd.DataFrame({"utt": TEXTS, "annot_utt": BRACKETS, "intent": INTENTS}).to_json(
        orient="records"
    ),
    "token per line": lambda: token_per_line(numbered=False),
    "numbered tokens": lambda: token_per_line(numbered=True),
}


@pytest.mark.parametrize("form", SLOT_FORMS)
def test_each_form_of_slots_and_intents(form):
    requests = entities(SLOT_FORMS[form]())
    assert list(requests.texts) == TEXTS
    assert sorted(requests.attribute_names) == ["city", "date", "intent=book", "intent=greet"]
    assert list(requests.columns[SLOTS_IN_TEXT][[0, 2]]) == [
        "fly to ⟦new york|city⟧ ⟦today|date⟧",
        "⟦rome|city⟧ ⟦paris|city⟧ # 1",
    ]


def test_plain_lines_with_brackets():
    requests = entities("\n".join(BRACKETS))
    assert (list(requests.texts), requests.attribute_names) == (TEXTS, ("city", "date"))


def test_a_folder_of_splits(tmp_path):
    for split in ("test", "train"):
        (tmp_path / split).mkdir()
        for name, content in THREE_FILES.items():
            (tmp_path / split / name).write_bytes(content)
    assert len(entities(tmp_path / "test")) == 3
    assert list(entities(tmp_path, where="split=train").texts) == TEXTS


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": b"book"}, "seq.out has 3 lines, label has 1 line"),
        ({"seq.out": b"O O O O O\nO O\nO O O O"}, "line 2 of seq.out has 2 tags for 3 words"),
        ({"seq.out": b"O O O O city\nO O O\nO O O O"}, "line 1 of seq.out has the tag 'city'"),
    ],
)
def test_files_out_of_step_are_placed(change, message):
    with pytest.raises(InputError, match=message):
        entities(zipped(THREE_FILES | change))


def test_ordinary_tables_are_no_corpora():
    for table in (
        "word\ttag\nrome\tB-city\n\nto\tO\n",
        "text,blood\nsee [1] or [2: a],O\nsee [3],B-neg\nsee more,O\n",
        "red\tcup\tN\nblue\that\tV\n",
    ):
        assert not annotated_table_of(Source("table", table.encode()), ReadOptions()).table.corpus


def targets(*rows):
    table = pd.DataFrame(rows, columns=["sentence", "word"]).assign(kind="a")
    return list(entities(table.to_csv(index=False), target="word", text="sentence").columns[IN_CONTEXT])


def test_a_target_is_found_as_a_whole_word():
    assert targets(
        ("The bank of the embankment", "bank"), ("The cat saw the dog", "the"), ("Cafés sell café", "CAFÉ"),
        ("a bank by a [bank]", "bank"), ("我去银行了", "银行"), ("Kick the bucket.", "the bucket"),
    ) == [
        "The ⟦bank⟧ of the embankment", "The cat saw ⟦the⟧ dog", "Cafés sell ⟦café⟧",
        "a bank by a ⟦bank⟧", "我去⟦银行⟧了", "Kick ⟦the bucket⟧.",
    ]  # fmt: skip


def test_a_likely_target_gets_a_hint():
    table = pd.DataFrame({"text": ["the red bank", "a red hat"] * 3, "target": ["bank", "hat"] * 3})
    assert "make it the target (--target)" in entities(table).notes[0]


def test_the_published_corpora(shared):
    verbs = entities(shared / "data" / "en_pud-ud-test.conllu", where="upos=VERB", use="lemma,feats")
    assert len(verbs) == 2149
    for entity, form in enumerate(verbs.texts):
        sentence, ((start, stop, _),) = shown(verbs, entity)
        assert sentence[start:stop] == form
    assert len(entities(shared / "data" / "unimorph-mlt")) == 1762
    assert entities(shared / "data" / "snips").matrix.shape == (700, 46)


def test_a_corpus_alone_asks_for_a_model(tmp_path):
    (tmp_path / "t.conllu").write_text(TREEBANK, encoding="utf-8")
    with pytest.raises(InputError, match="--encoder"):
        read_study(tmp_path / "t.conllu")
