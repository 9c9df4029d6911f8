"""What a word is, for parts, controls and word vectors alike.

Letters, marks, digits and joiners are as Unicode defines them (UTS 18), and so are the signs that may stand inside a
word or a number (UAX 29). Hyphens, times, fractions and amounts of money also stay whole,
and an emoji is a word.
"""

import unicodedata
from collections.abc import Collection
from itertools import islice

import regex

INSIDE_WORD = r"[\p{WB=MidNumLet}\p{WB=Single_Quote}\-‐‑\xad&·״׳]"
INSIDE_NUMBER = r"(?<=\d)[\p{WB=MidNum}:/](?=\d)"
LETTERS = r"[\p{L}\p{N}_][\w\p{No}]*"  # a mark or a joiner starts no word
BEFORE_NUMBER = r"(?<!\w)[-−]?(?:\p{Sc}\.?)?(?=\d)"
AFTER_WORD = r"(?<=\d)[%\p{Sc}]|(?<=\b[A-Za-z])(?:\+\+|#)(?!\w)"
EMOJI = r"(?=\p{Emoji_Presentation}|\p{Extended_Pictographic}\ufe0f)\X"
WORD = regex.compile(
    rf"(?:{BEFORE_NUMBER})?{LETTERS}(?:(?:{INSIDE_WORD}|{INSIDE_NUMBER}){LETTERS})*(?:{AFTER_WORD})?|{EMOJI}"
)
# For each script without spaces between words: the most characters that one word is likely to have.
UNSPACED = {"Han": 6, "Hiragana": 10, "Katakana": 16, "Thai": 20, "Lao": 20, "Khmer": 20, "Myanmar": 24, "Tibetan": 24}
LANGUAGES = {"Han": "Chinese or Japanese", "Hiragana": "Japanese", "Katakana": "Japanese", "Myanmar": "Burmese"}
_LETTER = "[" + "".join(rf"\p{{{script}}}" for script in UNSPACED) + "]"
# The edges of a word that is searched for: "bank" is in "bank's", but "can" is not in "can't", nor 5 in 3.5.
WORD_START = rf"(?<!(?!{_LETTER})\w)(?!(?<=\d[.,:])\d)"
WORD_END = rf"(?!(?!{_LETTER})\w|['’]t\b|(?<=\d)[.,:]\d)"
_UNSPACED_LETTER = regex.compile("|".join(rf"(?P<{script}>\p{{{script}}})" for script in UNSPACED))
_SPACED = regex.compile(rf"{_LETTER}\s+\S|\S\s+{_LETTER}")
_CLAUSE = regex.compile("|".join(rf"\p{{{script}}}{{{most + 1}}}" for script, most in UNSPACED.items()))


def split_words(text: str) -> list[str]:
    """The words of a text, as it spells them."""
    return WORD.findall(text if text.isascii() else unicodedata.normalize("NFC", text))


def words_of(text: str) -> list[str]:
    """The words of a text, in lower case."""
    return [folded(word) for word in split_words(text)]


def folded(word: str) -> str:
    """A word in lower case. Case folding would merge maße with masse, and respell Greek's final sigma."""
    return word.replace("İ", "i").lower().replace("’", "'")


def is_unspaced(character: str) -> bool:
    """Whether a character is of a script that has no spaces between its words."""
    return _UNSPACED_LETTER.match(character) is not None


def unsegmented(texts: Collection[str]) -> dict[str, str]:
    """The texts whose words cannot be found, since their script has no spaces and none were put in, with its name."""
    found = {}
    for text in texts:
        letter = None if text.isascii() else _UNSPACED_LETTER.search(text)
        if letter and (not _SPACED.search(text) or _CLAUSE.search(text)):
            found[text] = LANGUAGES.get(str(letter.lastgroup), str(letter.lastgroup))
    return found


def are_unsegmented(texts: Collection[str]) -> bool:
    """Whether that is so for most of an even sample of the texts."""
    sample = list(dict.fromkeys(islice(texts, 0, None, 1 + len(texts) // 1000)))
    return 2 * len(unsegmented(sample)) > len(sample)
