"""Fits that a class is sure to ask for, made before it arrives. Thirty first clicks at once would queue for them."""

import gc
from itertools import product

from composcope.datasets.built_in import built_in
from composcope.datasets.titles import TITLES
from composcope.evaluation import neighbours
from composcope.figures import style
from composcope.progress import Progress
from composcope.serving import processes
from composcope.serving.analyses import analysis_of
from composcope.serving.policy import CLASSROOM
from composcope.study.settings import Settings

LONGEST_WAIT = 120
MOST_USED = ("requests", "known")  # also centred and at unit length; each fit stays in memory for good


def warm_up(progress: Progress) -> None:
    processes.start()
    # The largest come first, so that the others can reuse the memory that they worked in.
    wanted = list(product(MOST_USED, (False, True), (False, True)))
    wanted += [(key, False, False) for key in TITLES if key not in MOST_USED]
    for done, (key, centre, unit_length) in enumerate(wanted):
        progress("Preparing the built-in studies", done, len(wanted))
        analysis = analysis_of(built_in(key), Settings(centre=centre, unit_length=unit_length))
        if result := analysis.result(
            CLASSROOM.default_shuffles, at_least=CLASSROOM.default_shuffles, wait=LONGEST_WAIT
        ):
            result.to_dict()
            result.component(1)
            neighbours.map_points(result, False, style.MOST_POINTS)
    gc.freeze()  # all this stays, so the collector need not walk it between page runs
