"""Titles and descriptions of the built-in studies. They are separate so that `--help` need not import NumPy."""

TITLES = {
    "requests": "Requests",
    "phrases": "Phrases",
    "who": "Who does what",
    "words": "Word building",
    "shapes": "Shapes",
    "known": "Known answer",
}
DESCRIPTIONS = {
    "requests": "Requests to an assistant, with their concepts. Some are negated, idiomatic or sarcastic.",
    "phrases": "An adjective and a noun. Idioms like 'red tape' hide among literal ones like 'red box'.",
    "who": "'The dog chased the cat', and the other way round. Does word order show?",
    "words": "A root plus suffixes. Some, like 'hardly' and 'department', do not mean the sum.",
    "shapes": "Drawings of two coloured shapes. Does an image model know which shape is red?",
    "known": "Generated vectors. Set the noise, interaction and holistic items yourself.",
}
