"""Example designs for users to start from. Their word lists were written by a language model."""

from dataclasses import dataclass

from composcope.designs.grid import Grid
from composcope.encoders.spec import DEFAULT_MODEL


@dataclass(frozen=True)
class Preset:
    title: str
    question: str
    templates: tuple[str, ...]
    lists: dict[str, str]
    model: str = DEFAULT_MODEL

    @property
    def grid(self) -> Grid:
        return Grid.of(self.templates, self.lists)


PRESETS = {
    "idioms": Preset(
        "Idioms",
        "Which phrases are more than their words?",
        ("{adj} {noun}",),
        {
            "adj": "hot, cold, red, white, black, green, blue, big, small, old, sweet, wet",
            "noun": "dog, tape, lie, sheep, house, cup, car, market, shirt, wall, soup, box",
        },
    ),
    "negation": Preset(
        "Negation",
        "Does 'not' add the same to every sentence?",
        ("The {noun} was {negation} {adjective}.", "I thought the {noun} was {negation} {adjective}."),
        {
            "noun": "film, meal, room, trip, lesson, book",
            "negation": "not,",
            "adjective": "good, bad, cheap, expensive, boring, pleasant, long, terrible",
        },
    ),
    "who": Preset(
        "Who does what",
        "Does the model tell the subject from the object?",
        ("The {subject:noun} {verb} the {object:noun}.",),
        {"noun": "dog, cat, horse, child, doctor, teacher, farmer, thief", "verb": "chased, saw, helped, followed"},
    ),
    "number": Preset(
        "Number and tense",
        "Is the plural, or a tense, one direction?",
        ("The {noun}{plural} {tense} {verb}.",),
        {
            "noun": "dog, girl, farmer, student, bird, singer",
            "plural": "s,",
            "tense": "did, will",
            "verb": "walk, sleep, sing, wait, eat, leave",
        },
    ),
    "spanish": Preset(
        "Spanish phrases",
        "Which does a multilingual model fail to add up?",
        ("{nombre} {adjetivo}",),
        {
            "nombre": "casa, oveja, caja, cruz, guerra, luz, mano, prensa, camisa, sopa, pared, taza",
            "adjetivo": "blanca, negra, roja, verde, rosa, fría, caliente, dura, grande, pequeña, vieja, nueva",
        },
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ),
}
