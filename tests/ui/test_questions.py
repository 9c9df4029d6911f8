"""The choices under "Ask more of the fit" outlast a filter, and reach the exports."""

import pytest

from composcope import load
from composcope.evaluation.prediction import never_together
from tests.ui.helpers import checked, click, open_page, said


def recipe(app, **state):
    for key, value in state.items():
        app.session_state[key] = value
    command = click(app, "Share and export").code[1].value
    app.session_state["sharing_on"] = None
    return command


def on_tab(app, tab):
    app.session_state["question_tab"] = tab
    return checked(app.run())


def test_a_contrast_comes_back_after_a_filter_and_is_in_no_recipe_meanwhile():
    app = open_page("Additivity", study="phrases")
    app.selectbox(key="contrast_column:phrases").set_value("adjective").run()
    chosen = "--contrast adjective=big,black"
    assert chosen in recipe(app)
    app.text_input(key="containing:phrases").set_value("o").run()
    app.multiselect(key="attributes:phrases").set_value(["adjective=big"]).run()
    assert app.selectbox(key="contrast_From:phrases:adjective").value == "big"
    app.text_input(key="containing:phrases").set_value("house").run()
    assert "--contrast" not in recipe(app)
    app.multiselect(key="attributes:phrases").set_value([])
    app.text_input(key="containing:phrases").set_value("").run()
    assert chosen in recipe(app)


@pytest.mark.parametrize(
    ("tab", "key", "value", "flag"),
    [
        ("Across a split", "split_column", "meaning", "--split meaning="),
        ("Hold out a pair", "hold_out", "adjective=white + noun=house", "--hold-out adjective=white,noun=house"),
        ("Predict a combination", "predict", ["adjective=white", "noun=house"], ""),
    ],
)
def test_a_choice_comes_back_after_a_filter_that_hid_it(tab, key, value, flag):
    app = open_page("Additivity", study="phrases", question_tab=tab, **{f"{key}:phrases": value})
    app.selectbox(key="column:phrases").set_value("meaning")
    on_tab(app, tab).multiselect(key="values:phrases:meaning").set_value(["literal"])
    app.multiselect(key="attributes:phrases").set_value(["adjective=white"])
    assert said(on_tab(app, tab).error)
    app.multiselect(key="values:phrases:meaning").set_value([])
    app.multiselect(key="attributes:phrases").set_value([])
    assert not on_tab(app, tab).error
    assert app.session_state[f"{key}:phrases"] == value
    assert flag in recipe(app, question_tab=tab)


@pytest.mark.parametrize("name", ["phrases", "who", "known"])
def test_the_first_combination_to_predict_is_one_that_could_exist(name):
    assert len({each.partition("=")[0] for each in never_together(load(name, permutations=0).study)}) == 2


def test_a_test_against_a_column_that_the_filter_makes_constant_is_in_no_recipe():
    app = open_page("Failures", study="phrases", failures_tab="Against my column", **{"against:phrases": "meaning"})
    assert "--against meaning" in recipe(app)
    assert "--against" not in recipe(app, **{"column:phrases": "meaning", "values:phrases:meaning": ["literal"]})


def test_a_cause_stays_chosen_under_a_filter_that_has_none_of_it():
    app = open_page("Failures", study="requests", **{"cause:requests": "untested"})
    assert app.selectbox(key="cause:requests").value == "untested"
