"""The modules against literal versions and planted teachers."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from sklearn.linear_model import Ridge

from composcope.errors import InputError
from composcope.progress import Cancelled, silent
from composcope.training.syntax import pasted, probe
from composcope.training.syntax.networks import Layer, Learner, TreeNetwork
from composcope.training.syntax.result import read_result, write_result
from composcope.training.syntax.selection import ablated, rules_of, select
from composcope.training.syntax.settings import NETWORKS, Schedule, Selection
from composcope.training.syntax.small import PENALTIES, validated_ridge
from composcope.training.syntax.teachers import Lexicon
from tests.training.syntax.planting import WIDTH, LinearTeacher, RandomTeacher, WeightedTeacher, planted_run, sentences
from tests.training.syntax.reference import recursive


def network_on(kind, trees):
    return TreeNetwork(kind, rules_of(trees), Lexicon.of(sentences(), RandomTeacher(), silent))


@pytest.fixture(scope="module")
def weighted():
    return planted_run(WeightedTeacher()).run(with_nodes=True)


@pytest.mark.parametrize("kind", NETWORKS)
def test_the_batched_pass_equals_a_recursive_one(kind):
    trees = [node for tree in sentences()[:30] for node in tree.nodes()]  # nested, and some with unseen rules
    network = network_on(kind, sentences()[:10])
    expected = torch.stack([recursive(network, tree) for tree in trees])
    np.testing.assert_allclose(network.predict(trees), expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["linear", "nonlin", "double"])
def test_steps_equal_those_of_autograd_and_adam(kind):
    trees = sentences()[:12]
    ours, plain = network_on(kind, trees), network_on(kind, trees)
    targets = RandomTeacher().phrases(trees, silent).astype(np.float32)
    values = {rule: [layer.values.clone().requires_grad_() for layer in each] for rule, each in plain.modules.items()}
    learner, optimiser = Learner(ours, 0.01), torch.optim.Adam([v for each in values.values() for v in each], 0.01)
    for batch in (slice(0, 6), slice(6, 12), slice(3, 9)):
        learner.step(trees[batch], targets[batch])
        plain.modules = {rule: [Layer(value, WIDTH) for value in each] for rule, each in values.items()}
        optimiser.zero_grad()
        predicted = torch.stack([recursive(plain, tree) for tree in trees[batch]])
        (predicted - torch.from_numpy(targets[batch])).square().mean().backward()
        optimiser.step()
    for rule, layers in ours.modules.items():
        for layer, value in zip(layers, values[rule], strict=True):
            np.testing.assert_allclose(layer.values, value.detach(), atol=2e-4)


def test_ridge_equals_the_best_of_literal_refits():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 25))
    y = x @ rng.normal(size=(25, 3)) + 4 * rng.normal(size=(60, 3)) + 7
    fits = [Ridge(alpha).fit(x[:40], y[:40]) for alpha in PENALTIES * 40 * x[:40].var(axis=0).mean()]
    best = min(fits, key=lambda fit: np.square(fit.predict(x[40:]) - y[40:]).sum())
    matrix, intercept = validated_ridge(x[:40], y[:40], x[40:], y[40:])
    np.testing.assert_allclose(x @ matrix + intercept, best.predict(x))


def test_the_parts_share_no_sentence_or_text_and_hold_no_new_rule():
    phrases = select(sentences(), Selection(rules=35, train=200, validation=40, test=80))
    parts, sources = phrases.parts, phrases.sentences
    assert [len(parts[part]) for part in ("train", "validation", "test")] == [200, 40, 80]
    texts = [tree.text.casefold() for trees in parts.values() for tree in trees]
    assert len(set(texts)) == len(texts)
    for first, second in combinations(
        [sources["train"], sources["validation"], sources["test"] + sources["deeper"]], 2
    ):
        assert not set(first) & set(second)
    assert {tree.height for tree in parts["train"]} == {4, 5}
    assert min(tree.height for tree in parts["deeper"]) == 6
    assert len(seen := rules_of(parts["train"])) <= 35
    assert all(tree.rules <= seen.keys() for trees in parts.values() for tree in trees)
    for true, wrong in zip(parts["test"], ablated(parts, "wrong", 0)["test"], strict=True):
        assert sorted(true.words) == sorted(wrong.words)
        assert true != wrong


def test_the_transfer_test_trains_on_determiners_and_tests_on_other_nouns():
    groups = probe.probe_pairs(sentences(), 0)
    assert {pair.children[0].label for pair in groups["train"]} == {"DT"}
    assert not {pair.words[0] for pair in groups["train"]} & probe.QUANTIFIERS
    trained = {pair.words[1] for pair in groups["train"] + groups["validation"]}
    assert not trained & {pair.words[1] for kind in probe.KINDS for pair in groups[kind]}


def test_a_teacher_that_is_linear_along_the_tree_is_rebuilt_but_not_on_wrong_trees():
    result = planted_run(LinearTeacher(), "linear_mean", "linear_mean_wrong", train=400, epochs=30, rules=22).run()
    assert result.best_tree == "linear_mean"
    assert result.score("linear_mean") < 0.03
    assert result.score("linear_mean_wrong") > 0.3
    assert result.gap("linear_mean", "bag_ridge").outcome == "better"
    assert result.transfer["determiner"]["module"] < result.transfer["adjective"]["module"] / 4


def test_small_modules_find_planted_weights_only_on_the_true_trees(weighted):
    assert weighted.score("weights") < 0.02
    for rival in ("bag_ridge", "tree_ridge_flat", "tree_ridge_tags", "tree_ridge_wrong"):
        assert weighted.gap("tree_ridge", rival).outcome == "better"


def test_nothing_beats_the_mean_of_a_random_teacher():
    run = planted_run(RandomTeacher(), *NETWORKS, rules=22)
    result = run.run()
    assert result.score("mean") == pytest.approx(0.5, abs=0.07)
    assert all(result.gap(name, "mean").outcome != "better" for name in result.fits)
    parts = select(sentences(), run.selection).parts
    vectors = RandomTeacher().phrases(parts["train"] + parts["validation"] + parts["test"], silent)
    assert result.scale == pytest.approx(pdist(vectors, "sqeuclidean").mean() / WIDTH)


def test_a_cancelled_run_resumes_where_it_stopped_and_ends_as_an_unbroken_one():
    def start(progress, **options):
        return planted_run(LinearTeacher(), "linear", "double", train=120, epochs=3, rules=22).run(progress, **options)

    def cancel(task, done, total):
        if (task, done) == ("Double", 3):
            raise Cancelled

    with pytest.raises(Cancelled):
        start(cancel)
    steps = []
    resumed, unbroken = start(lambda task, done, _: steps.append((task, done))), start(silent, resume=False)
    assert ("Double", 4) in steps
    assert not {("Linear", 0), ("Double", 2)} & set(steps)
    for name in ("linear", "double"):
        np.testing.assert_array_equal(resumed.fits[name].errors["test"], unbroken.fits[name].errors["test"])
        assert list(map(tuple, resumed.fits[name].curve)) == unbroken.fits[name].curve


def test_a_pasted_tree_scores_as_it_did_in_the_run_even_after_storing(weighted, tmp_path):
    with (tmp_path / "result.npz").open("wb") as stream:
        write_result(weighted, stream)
    result = read_result(tmp_path / "result.npz")
    tree = pasted.one_tree(str(weighted.test[3]))
    np.testing.assert_allclose(pasted.node_scores(result, tree, WeightedTeacher()), weighted.node_scores(3), atol=1e-6)
    assert result.node_scores(3)[0] == pytest.approx(weighted.fits[result.explained].errors["test"][3] / result.scale)
    assert pasted.unseen_rules(result, pasted.one_tree("(NP (NN dog) (DT the))")) == ["NP → NN DT"]


def test_bad_settings_and_data_are_explained():
    run = planted_run(RandomTeacher(), "linear", train=50)
    constant = RandomTeacher()
    constant.vector = lambda tree: np.ones(WIDTH)
    for bad, message in (
        (lambda: Schedule(("cubic",)), "No network is called 'cubic'"),
        (lambda: Selection(test=0), "'test' is 0"),
        (lambda: select(sentences()[:2], Selection()), "2 trees give too few"),
        (replace(run, teacher=constant).run, "the same vector"),
        (replace(run, schedule=Schedule(("linear",), 2, 1e30)).run, "Lower the learning rate"),
    ):
        with pytest.raises(InputError, match=message):
            bad()
