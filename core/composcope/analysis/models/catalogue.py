"""The registry of models, keyed by the names that appear in results."""

from composcope.analysis.attributes import AttributeRows
from composcope.analysis.models.base import CompositionModel, PartsFunction
from composcope.analysis.models.least_squares import LeastSquares
from composcope.analysis.models.matrices import Lexical, Matrices
from composcope.analysis.models.mixtures import Mixture, by_slot, dilated, multiplied, summed
from composcope.analysis.models.ridge import Pairwise, Ridge
from composcope.analysis.models.simple import Mean, Nearest

MODELS: dict[str, CompositionModel[AttributeRows]] = {
    "mean": Mean(),
    "nearest": Nearest(),
    "additive": LeastSquares(),
    "ridge": Ridge("Ridge sum", "Ridge sum", is_tuned=False),
    "tuned": Ridge("Tuned sum", "Tuned sum", is_tuned=True),
    "pairwise": Pairwise(),
}

# Functions of the parts, ordered from the simplest to the most complex.
FUNCTIONS: dict[str, PartsFunction] = {
    "sum": Mixture("The sum of the parts", "Sum", summed, is_fixed=True),
    "product": Mixture("Their product", "Product", multiplied, lambda parts: len(parts.slots) > 1, is_fixed=True),
    "weighted": Mixture("Their weighted sum", "Weighted", by_slot),
    "dilation": Mixture("The second, stretched along the first", "Dilation", dilated, lambda p: len(p.slots) == 2),
    "matrices": Matrices(),
    "lexical": Lexical(),
}
