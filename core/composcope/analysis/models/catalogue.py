"""Every model, by the name that results give it."""

from composcope.analysis.models.base import CompositionModel
from composcope.analysis.models.least_squares import LeastSquares
from composcope.analysis.models.pairwise import Pairwise
from composcope.analysis.models.ridge import Ridge
from composcope.analysis.models.simple import Mean, Nearest

MODELS: dict[str, CompositionModel] = {
    "mean": Mean(),
    "nearest": Nearest(),
    "additive": LeastSquares(),
    "ridge": Ridge("Additive, with ridge", "Ridge sum", is_tuned=False),
    "tuned": Ridge("Additive, with tuned ridge", "Tuned sum", is_tuned=True),
    "pairwise": Pairwise(),
}
