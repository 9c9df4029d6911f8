"""The comparison of the functions of the parts, in words and tables."""

import pandas as pd

from composcope.analysis.models.catalogue import FUNCTIONS
from composcope.analysis.scoring import PairedDifference
from composcope.encoders.spec import without_owner
from composcope.errors import pluralise
from composcope.evaluation.composition import LABELS
from composcope.evaluation.evaluation import Evaluation
from composcope.study import Study

ABOUT_THE_MODEL = (
    "A residual is about the model, not the language: it shows where this encoder departs from the function, "
    "which need not be where people hear an idiom."
)
FUNCTIONS_TITLE = "Composition: each whole predicted from its parts"
EXPLAINED_NAMES = {"labels": "The labels", "parts": "The words, beyond the labels", "left": "Left unexplained"}
NEGLIGIBLE = 0.005  # of R2; a paired interval can be clear of zero for a lead that rounds to nothing
PHRASES = {
    "sum": "the plain sum of the parts",
    "product": "the product of the parts",
    "weighted": "the weighted sum of the parts",
    "dilation": "dilation",
    "matrices": "a matrix for each slot",
    "lexical": "a matrix for each first part",
}


def source(study: Study) -> str:
    """The study, with the model that made its vectors if that is known."""
    model, layer = study.provenance.get("encoder"), study.provenance.get("layer")
    if model is None:
        return study.name
    return f"{study.name} ({without_owner(model)}{'' if layer is None else f', layer {layer}'})"


def title(result: Evaluation, name: str) -> str:
    if name != LABELS:
        return FUNCTIONS[name].title
    is_refitted = result.functions.differs_from_baselines
    return f"The sum of the labels, {f'refitted to these {_wholes(result)}' if is_refitted else 'tuned'}"


def _wholes(result: Evaluation) -> str:
    functions = result.functions
    return pluralise(functions.design.rows, "single text" if functions.parts.is_words else "whole")


def about_the_rows(result: Evaluation) -> str:
    """Why the sum of the labels has another R2 here than under Baselines, if it has."""
    if not result.functions.differs_from_baselines:
        return ""
    design = result.run.design
    rows = "means of combinations" if design.sizes.max() > 1 else "entities"
    return (
        f"The rows here are {_wholes(result)}, while Baselines scores {design.rows:,} {rows}, "
        "so the sum of the labels has another R² there."
    )


def answer(result: Evaluation) -> str:
    """A lead is claimed only where its paired interval is clear of zero."""
    functions, opening = result.functions, f"In {source(result.study)},"
    if functions.untestable:
        return functions.untestable
    table, best = functions.table(), functions.best
    if not table.loc[best, "r2_low"] > 0:
        return f"{opening} no way of combining the parts is clearly better than guessing the mean."
    r2 = table["r2"].map("{:z.2f}".format)
    rivals = [name for name in functions.names if name != best and not _is_lead(functions.gap(best, name))]
    if rivals:
        lead = (
            f"{PHRASES[best]} reaches a held-out R² of {r2[best]}, "
            f"with no clear lead over {PHRASES[rivals[0]]} ({r2[rivals[0]]}),"
        )
    else:
        lead = f"{PHRASES[best]} comes closest, with a held-out R² of {r2[best]},"
    standing = "is not clearly ahead of or behind"
    if _is_lead(functions.gap(best, LABELS)):
        standing = "is ahead of"
    elif _is_lead(functions.gap(LABELS, best)):
        standing = "is behind"
    rows = f" on the same {_wholes(result)}" if functions.differs_from_baselines else ""
    return f"{opening} {lead} and {standing} the sum of the labels{rows} ({r2[LABELS]})."


def _is_lead(gap: PairedDifference) -> bool:
    return gap.low > 0 and gap.value >= NEGLIGIBLE


def functions_table(result: Evaluation) -> pd.DataFrame:
    table = result.functions.table()

    def between(key: str) -> list[str]:
        return [f"{low:z.3f} to {high:z.3f}" for low, high in table[[f"{key}_low", f"{key}_high"]].to_numpy()]

    shown = {
        "Function": [title(result, name) for name in table.index],
        "Cosine": table["cosine"],
        "R2": table["r2"],
        "95% interval": between("r2"),
        "Lead over labels": table["lead"].where(table.index != LABELS),
        "Its interval": [*between("lead")[:-1], "–"],
    }
    return pd.DataFrame(shown).reset_index(drop=True)


def tables(result: Evaluation) -> dict[str, pd.DataFrame]:
    """By title. A study with no parts has none."""
    if (parts := result.study.parts) is None:
        return {}
    functions, heading = result.functions, "Words, by the texts that have them" if parts.is_words else "Slot"
    if functions.untestable:
        return {FUNCTIONS_TITLE: pd.DataFrame([{"Answer": functions.untestable}])}
    caption = about_the_rows(result)
    found = {
        f"{FUNCTIONS_TITLE}. {caption}" if caption else FUNCTIONS_TITLE: functions_table(result),
        "Weights of the weighted sum": functions.weights.rename_axis(heading).reset_index(name="Weight"),
    }
    if parts.is_words:
        shares = pd.Series(functions.explained).rename(EXPLAINED_NAMES)
        found["What explains the texts"] = shares.rename_axis("Source").reset_index(name="Share of the variance")
    return found
