"""Split texts into words, in the same way for parts, controls and word vectors.

Unicode defines the letters, marks, digits and joiners (UTS 18), and the signs that may appear inside a word or a number
(UAX 29). Hyphenated words, times, fractions and amounts of money also stay whole, and an emoji is a word.
"""

import unicodedata
from collections.abc import Collection
from functools import lru_cache
from itertools import islice

import regex

INSIDE_WORD = r"[\p{WB=MidNumLet}\p{WB=Single_Quote}\-‐‑\xad&·״׳]"
INSIDE_NUMBER = r"(?<=\d)[\p{WB=MidNum}:/](?=\d)"
LETTERS = r"[\p{L}\p{N}_][\w\p{No}]*"  # a word cannot start with a combining mark or a joiner
BEFORE_NUMBER = r"(?<!\w)[-−]?(?:\p{Sc}\.?)?(?=\d)"
AFTER_WORD = r"(?<=\d)[%\p{Sc}]|(?<=\b[A-Za-z])(?:\+\+|#)(?!\w)"
EMOJI = r"(?=\p{Emoji_Presentation}|\p{Extended_Pictographic}\ufe0f)\X"
WORD = regex.compile(
    rf"(?:{BEFORE_NUMBER})?{LETTERS}(?:(?:{INSIDE_WORD}|{INSIDE_NUMBER}){LETTERS})*(?:{AFTER_WORD})?|{EMOJI}"
)
# For each script without spaces between words: the maximum likely length of one word, in characters.
UNSPACED = {"Han": 6, "Hiragana": 10, "Katakana": 16, "Thai": 20, "Lao": 20, "Khmer": 20, "Myanmar": 24, "Tibetan": 24}
LANGUAGES = {"Han": "Chinese or Japanese", "Hiragana": "Japanese", "Katakana": "Japanese", "Myanmar": "Burmese"}
_LETTER = "[" + "".join(rf"\p{{{script}}}" for script in UNSPACED) + "]"
# Word boundaries for searching: "bank" is in "bank's", but "can" is not in "can't", nor 5 in 3.5.
WORD_START = rf"(?<!(?!{_LETTER})\w)(?!(?<=\d[.,:])\d)"
WORD_END = rf"(?!(?!{_LETTER})\w|['’]t\b|(?<=\d)[.,:]\d)"
_UNSPACED_LETTER = regex.compile("|".join(rf"(?P<{script}>\p{{{script}}})" for script in UNSPACED))
_SPACED = regex.compile(rf"{_LETTER}\s+\S|\S\s+{_LETTER}")
_CLAUSE = regex.compile("|".join(rf"\p{{{script}}}{{{limit + 1}}}" for script, limit in UNSPACED.items()))


def split_words(text: str) -> list[str]:
    """Split a text into words, keeping their case."""
    return WORD.findall(text if text.isascii() else unicodedata.normalize("NFC", text))


def words_of(text: str) -> list[str]:
    """Split a text into lower-case words."""
    return [word for piece in text.split() for word in _words_of_piece(piece)]


@lru_cache(maxsize=1 << 15)  # no word spans a space, and most pieces between spaces recur
def _words_of_piece(piece: str) -> tuple[str, ...]:
    return tuple(map(folded, split_words(piece)))


def folded(word: str) -> str:
    """Lower-case a word. str.casefold would merge maße with masse, and change Greek's final sigma."""
    return word.replace("İ", "i").lower().replace("’", "'")


def is_unspaced(character: str) -> bool:
    """Return whether a character belongs to a script that is written without spaces between words."""
    return _UNSPACED_LETTER.match(character) is not None


def unsegmented(texts: Collection[str]) -> dict[str, str]:
    """Find the texts that cannot be split into words because they lack spaces, and map each to its language."""
    languages = {}
    for text in texts:
        letter = None if text.isascii() else _UNSPACED_LETTER.search(text)
        if letter and (not _SPACED.search(text) or _CLAUSE.search(text)):
            languages[text] = LANGUAGES.get(str(letter.lastgroup), str(letter.lastgroup))
    return languages


def are_unsegmented(texts: Collection[str]) -> bool:
    """Return whether most texts cannot be split into words, judging by an evenly spaced sample."""
    sample = list(dict.fromkeys(islice(texts, 0, None, 1 + len(texts) // 1000)))
    return 2 * len(unsegmented(sample)) > len(sample)
