"""What a program written against the documented interface can see, gathered through that interface alone.

To pin a release, run this with that release installed: python -m tests.released.surface > tests/released/COMMIT.json
"""

import inspect
import json
import tempfile
from contextlib import chdir
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import numpy as np
import pandas as pd
from typer.main import get_command
from typer.testing import CliRunner

import composcope
from composcope.cli import commands

FUNCTIONS = (
    *(f"composcope:{name}" for name in ("analyze", "load", "read_study", "Study", "design", "encode", "sweep")),
    *(f"composcope:{name}" for name in ("train_graph", "train_syntax")),
    *(f"composcope:Result.{name}" for name in ("extend", "hold_out", "component", "against", "swap", "save", "report")),
    "composcope.encoders.encode:encode",
    "composcope.datasets.public_studies:public_study",
)
RESULT = ("study", "settings", "permutations", "warnings", "hits_curve", "attribute_vectors", "composable")
STUDY = ("embeddings", "attributes", "matrix", "ids", "texts", "attribute_names", "attribute_columns", "columns")
COLOURS, THINGS = ("red", "green", "blue", "black"), ("cup", "hat", "car", "door", "boat", "lamp")


def named(path):
    module, _, name = path.partition(":")
    return attrgetter(name)(import_module(module))


def signature(function):
    """Each parameter's place and default. One that takes its place by position is also known by its number."""
    return {
        each.name: {
            "position": position if each.kind is each.POSITIONAL_OR_KEYWORD else None,
            "default": repr(each.default) if isinstance(each.default, int | str | tuple | None) else "other",
        }
        for position, each in enumerate(inspect.signature(function).parameters.values())
    }


def flags():
    def of(command):
        options = [each for each in command.params if each.param_type_name == "option"]
        arguments = [each.required for each in command.params if each.param_type_name == "argument"]
        return {
            "arguments": dict(enumerate(arguments)),
            "flags": {name: {"takes_value": not each.is_flag} for each in options for name in each.opts},
            "negations": dict.fromkeys((name for each in options for name in each.secondary_opts), True),
        }

    root = get_command(commands)
    return {"": of(root)} | {name: of(command) for name, command in root.commands.items()}


def keys(content):
    """The shape of some JSON. The first item stands for a list."""
    if isinstance(content, dict):
        return {key: keys(value) for key, value in content.items()}
    return {"[]": keys(content[0])} if isinstance(content, list) and content else {}


def members(thing, *names):
    return {name: hasattr(thing, name) for name in names}


def printed(*arguments):
    return json.loads(CliRunner().invoke(commands, [*arguments, "--json"], catch_exceptions=False).stdout)


def write_inputs():
    rng = np.random.default_rng(0)
    words = dict(zip((*COLOURS, *THINGS, "the"), rng.normal(size=(11, 6)).round(3), strict=True))
    Path("glove.txt").write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in words.items()))
    table = pd.DataFrame([(colour, thing) for colour in COLOURS for thing in THINGS] * 3, columns=["colour", "thing"])
    table.insert(0, "id", [f"e{i}" for i in range(len(table))])
    table.assign(text="the " + table["colour"] + " " + table["thing"]).to_csv("table.csv", index=False)
    sums = np.array([words[colour] + words[thing] for colour, thing in zip(table.colour, table.thing, strict=True)])
    for name, noise in (("early", 2), ("late", 0.5)):
        np.save(f"{name}.npy", sums + rng.normal(0, noise, sums.shape))
    nouns, adjectives = [f"n{i}" for i in range(12)], [f"a{i}" for i in range(12)]
    Path("tree-words.txt").write_text(
        "".join(f"{word} {' '.join(map(str, rng.normal(size=6).round(3)))}\n" for word in [*nouns, *adjectives, "the"])
    )
    trees = (f"(S (NP (DT the) (JJ {a}) (NN {n})) (VP (VB {a})))\n" for a in adjectives for n in nouns)
    Path("trees.mrg").write_text("".join(trees))


def command_outputs():
    few = ("--permutations", "19")
    encoded = CliRunner().invoke(commands, ["encode", "table.csv", "--model", "static:glove.txt", "--out", "v.npz"])
    assert encoded.exit_code == 0
    analysed = printed("analyze", "late.npy", "table.csv", "--hold-out", "colour=red,thing=cup", *few)
    tested = printed("analyze", "who", "--swap", "subject,object", "--against", "verb", *few)
    swept = printed("sweep", "table.csv", "early.npy", "late.npy", *few)
    graph = printed("train-graph", "simulated", "--epochs", "1", "--out", "g.npz")
    syntax = printed("syntax", "trees.mrg", "--teacher", "static:tree-words.txt", "--networks", "none")
    return {
        "keys": {"analyze": keys(analysed), "sweep": keys(swept), "train-graph": keys(graph), "syntax": keys(syntax)},
        "further keys": {name: keys(tested[name]) for name in ("swap", "against", "composition", "controls")},
        "arrays": {name: dict.fromkeys(np.load(name).files, True) for name in ("v.npz", "g.npz")},
        "values": {
            "settings": [analysed["settings"][key] for key in ("seed", "k", "group", "components", "reduction")],
            "hold_out": {name: analysed["hold_out"][name]["r2"] for name in ("nearest", "additive", "ridge")},
            "sweep": [point[key]["value"] for point in swept["points"] for key in ("ridge_r2", "cosine", "rho1")],
            "graph": graph["data"],
            "syntax": syntax["sizes"],
        },
    }


def headings(**frames):
    return {name: dict.fromkeys(frame.columns, True) for name, frame in frames.items()}


def result_surface():
    result = composcope.load("requests", permutations=199, seed=1, residuals_of="additive")
    score, component, found = result.additivity["cosine"], result.component(1), result.to_dict()
    frames = {name: getattr(result, name) for name in ("residuals", "combinations", "clusters", "baselines", "shares")}
    frames |= {name: getattr(component, name) for name in ("attributes", "dimensions", "scores")}
    frames |= {"hold_out": result.hold_out("origin", "destination"), "composition": result.composition}
    by_id = result.residuals.set_index("id").sort_index()
    return {
        "members": members(result, *RESULT),
        "study": members(result.study, *STUDY, "name", "provenance", "notes", "label_columns"),
        "parts": members(result.study.parts, "slots", "vocabulary", "vectors"),
        "linearity": members(result.linearity, "correlations", "null", "null_mean", "p_values", "held_out"),
        "score": members(score, "value", "null", "null_mean", "p_value", "p_matched", "difference", "relative"),
        "finding": members(result.verdict[0], "question", "answer", "evidence"),
        "interactions": members(result.interactions, "p_value", "share", "share_high"),
        "functions": members(result.functions, "best", "simplest_of_the_best", "weights", "explained"),
        "columns": headings(**frames),
        "predictors": {name: dict.fromkeys(frames[name].index, True) for name in ("baselines", "hold_out")},
        "figures": dict.fromkeys(result.figures(), True),
        "attribute_matrix": [type(result.study.attributes).__name__, str(result.study.attributes.dtype)],
        "verdict": {finding.question: finding.answer for finding in result.verdict},
        "values": {key: found[key] for key in ("data", "linearity", "additivity", "baselines", "controls")},
        "entities": {key: by_id[key][:5].tolist() for key in ("cosine", "l2", "rank", "leverage", "size", "surprise")},
    }


def parts_surface():
    phrases = composcope.load("phrases", permutations=0, residuals_of="weighted")
    swap, against = composcope.load("who", permutations=0).swap("subject", "object"), phrases.against("meaning")
    return {
        "values": {key: phrases.to_dict()[key] for key in ("shares", "composition")},
        "weights": phrases.functions.weights.to_dict(),
        "worst": phrases.residuals["id"][:5].tolist(),
        "figures": dict.fromkeys(phrases.figures(), True),
        "against": against[["value", "versus", "entities", "auroc", "adjusted"]].iloc[0].to_dict(),
        "swap": {key: getattr(swap, key) for key in ("accuracy", "p_value", "r2_with", "r2_without")},
        "columns": headings(against=against, pairs=swap.pairs),
    }


def other_results():
    table = composcope.design(["{colour} {thing}", "the {colour} {thing}"], colour=COLOURS, thing=THINGS)
    encoded = composcope.encode(table, "static:glove.txt")
    swept = composcope.sweep("table.csv", ["early.npy", "late.npy"], permutations=19)
    graph = composcope.train_graph("simulated", epochs=1)
    syntax = composcope.train_syntax("trees.mrg", teacher="static:tree-words.txt", networks="none")
    methods = {"scores": swept.scores, "compare": swept.compare, "study": swept.study, "snapshot": graph.study}
    return {
        "design": table.iloc[[0, -1]].to_dict("list"),
        "encode": members(encoded, "vectors", "layers", "missing", "texts", "ids", "encoder", "save", "warnings"),
        "vector": encoded.vectors[0].tolist(),
        "sweep": members(swept, "figures", "to_dict", "warnings"),
        "sweep figures": dict.fromkeys(swept.figures(), True),
        "graph": members(graph, "snapshots", "ids", "history", "save", "to_dict", "warnings"),
        "syntax": members(syntax, "to_dict", "warnings"),
        "signatures": {name: signature(method) for name, method in methods.items()},
        "columns": headings(
            ridge=swept.scores("ridge_r2"),
            cosine=swept.scores("cosine"),
            compare=swept.compare(1, 2),
            history=graph.history,
            models=syntax.models,
            phrases=syntax.residuals,
        ),
    }


def surface():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs()
        found = {
            "exports": dict.fromkeys(composcope.__all__, True),
            "signatures": {path: signature(named(path)) for path in FUNCTIONS},
            "commands": flags(),
            "outputs": command_outputs(),
            "result": result_surface(),
            "parts": parts_surface(),
            "others": other_results(),
        }
    return json.loads(json.dumps(found))


if __name__ == "__main__":
    print(json.dumps(surface(), indent=1))
