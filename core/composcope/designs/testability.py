"""Work out what a design can test from its lists alone, before anything is encoded."""

from composcope.designs.grid import Grid
from composcope.errors import format_names
from composcope.evaluation.order import MIN_OFFERED, sharing_words
from composcope.evaluation.run import MIN_ENTITIES
from composcope.evaluation.verdict import Answer, Finding

FEW_COMBINATIONS = 20  # with fewer, guessing alone gets a Hits@5 above 25%
USES_PER_WORD = 4  # with this many on average, nearly every word in a sample recurs

QUESTIONS = ("whether unseen combinations add up", "whether words interact", "word order")
ABILITY = {"yes": "Can test", "no": "Cannot test", "unclear": "May not be able to test"}


def what_can_be_tested(grid: Grid) -> list[Finding]:
    """Say, for each question, whether the design can answer it."""
    varied = {slot: options for slot, options in grid.slots.items() if len(options) > 1}
    answers = _sums(grid, varied), _interactions(grid, varied), _order(grid)
    return [Finding(question, *answer) for question, answer in zip(QUESTIONS, answers, strict=True)]


def headline(finding: Finding) -> str:
    return f"{ABILITY[finding.answer]} {finding.question}."


def _sums(grid: Grid, varied: dict[str, tuple[str, ...]]) -> tuple[Answer, str]:
    if len(varied) < 2:
        return "no", "Fewer than two slots vary. Give at least two slots two or more options each."
    if grid.texts < MIN_ENTITIES:
        return "no", f"No analysis runs on fewer than {MIN_ENTITIES} texts."
    if grid.combinations < FEW_COMBINATIONS:
        return "unclear", f"There are few combinations. Make {FEW_COMBINATIONS} or more."
    wanted = min(grid.possible, USES_PER_WORD * max(map(len, varied.values())))
    if grid.combinations < wanted:
        return "unclear", f"Many words will occur only once. Sample {wanted * len(grid.templates):,} texts or more."
    return "yes", "Each combination is predicted from the others."


def _interactions(grid: Grid, varied: dict[str, tuple[str, ...]]) -> tuple[Answer, str]:
    if len(varied) < 2:
        return "no", "That needs three slots that vary."
    if len(varied) == 2 and len(grid.templates) == 1:
        return "no", "Each pair occurs once, so an interaction looks like noise. Add a third slot, or a paraphrase."
    if len(varied) == 2:
        return "yes", "Each pair recurs in every template."
    first, second = sorted(map(len, varied.values()))[:2]
    if grid.combinations < min(grid.possible, first * second):
        return "unclear", "Few pairs of words will recur. Take a larger sample."
    return "yes", "Each pair of words recurs with different words in the other slots."


def _order(grid: Grid) -> tuple[Answer, str]:
    if not (pairs := sharing_words(words := grid.slots)):
        return "no", (
            f"Give two slots one list of {MIN_OFFERED} words or more, as in {{subject:noun}} and {{object:noun}}."
        )
    a, b = pairs[0]
    twins = grid.combinations**2 / grid.possible  # the texts whose swapped form is drawn too
    if twins < min(grid.possible, USES_PER_WORD * max(len(words[a]), len(words[b]))):
        return "unclear", "Few texts will also occur with their words swapped. Take a larger sample."
    return "yes", f"The same words fill {format_names([a])} and {format_names([b])}."
