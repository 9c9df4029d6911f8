"""Every model, by the name that results give it."""

from composcope.analysis.models.base import CompositionModel
from composcope.analysis.models.least_squares import LeastSquares
from composcope.analysis.models.ridge import Ridge
from composcope.analysis.models.simple import Mean, Nearest

MODELS: dict[str, CompositionModel] = {
    "mean": Mean(),
    "nearest": Nearest(),
    "additive": LeastSquares(),
    "ridge": Ridge("Additive, with ridge", "Ridge sum"),
    "pairwise": Ridge("Ridge with interactions", "With pairs", is_sum=False),
}
