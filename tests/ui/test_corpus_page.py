"""Corpora on the Data page, in a browser."""

import re

from playwright.sync_api import expect

from tests.browsing import go_to, keyed, pick, settle, upload, visit
from tests.ui.helpers import open_tab


def encode_and_open_the_worst(page):
    page.locator(".st-key-encode").get_by_role("button").click()
    keyed(page, "use_encoded").get_by_role("button").click()
    settle(page)
    go_to(page, "Failures")
    return page.locator(".entity").last


def test_from_a_treebank_to_a_verb_marked_in_its_sentence(browser, address, minilm, shared, tmp_path):
    sentences = (shared / "data" / "en_pud-ud-test.conllu").read_text(encoding="utf-8").split("\n\n")[:60]
    (path := tmp_path / "some.conllu").write_text("\n\n".join(sentences), encoding="utf-8")
    page = visit(browser, f"{address}/Data?permutations=19")
    form = open_tab(page, "Encode texts")
    upload(page, "texts", path)
    pick(page, "corpus_by", "upos")
    keyed(page, "corpus_values").get_by_role("combobox").fill("VERB")
    page.get_by_role("option", name="VERB", exact=True).click()
    page.keyboard.press("Escape")
    verbs = len(re.findall(r"^\d+\t.*\tVERB\t", "\n".join(sentences), re.MULTILINE))
    expect(form).to_contain_text(f"Read as CoNLL-U. {verbs} words, each inside its sentence")
    entity = encode_and_open_the_worst(page)
    expect(entity).to_contain_text("upos=VERB")
    word = entity.locator("mark").inner_text()
    assert len(entity.locator("p").inner_text()) > len(word) + 10


def test_three_files_in_one_upload_have_their_slots_marked(browser, address, minilm, shared, tmp_path):
    for name in ("seq.in", "seq.out", "label"):
        (tmp_path / name).write_text("\n".join((shared / "data" / "snips" / name).read_text().splitlines()[:100]))
    page = visit(browser, f"{address}/Data?permutations=19")
    form = open_tab(page, "Encode texts")
    upload(page, "texts", sorted(tmp_path.iterdir()))
    expect(form).to_contain_text("Read as slots and intents. 100 texts")
    entity = encode_and_open_the_worst(page)
    slot = entity.locator("mark small").first.inner_text()
    expect(entity.locator("> small")).to_contain_text(slot)
