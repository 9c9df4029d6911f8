from composcope.export import composition
from composcope.ui import page
from composcope.ui.widgets import text

view = page.start("Composition", "Which way of combining the parts comes closest?")
if view.study.parts is not None:
    text.answer(composition.answer(view.result(with_shuffles=False)))
