"""The built-in studies by name. The command's help reads this without loading NumPy."""

TITLES = {"requests": "Requests", "words": "Word building", "known": "Known answer"}
DESCRIPTIONS = {
    "requests": "Requests to an assistant, with the concepts that each mentions. Some are negated, idiomatic or "
    "sarcastic.",
    "words": "English words as a root plus suffixes. Some, like 'hardly' and 'department', do not mean the sum.",
    "known": "Generated vectors whose truth is known. Set the noise, interaction and holistic items yourself.",
}
