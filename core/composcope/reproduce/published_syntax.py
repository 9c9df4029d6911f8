"""What the paper on syntax modules prints. Nothing here is measured."""

from composcope.reproduce.exhibit import Exhibit, Plot, grid, listed

SYNTAX = (
    Exhibit(
        "Table 1",
        "Normalised error of syntax modules",
        grid(
            {"linear": "Linear", "nonlin": "Nonlin", "double": "Double"},
            {
                ("bert", "BERT CLS"): "0.765 4.17 0.625",
                ("mpnet", "MPNet"): "0.606 0.963 0.538",
                ("gtr-t5-base", "GTR-T5 base"): "0.541 0.844 0.499",
                ("gtr-t5-large", "GTR-T5 large"): "0.550 0.898 0.502",
                ("gtr-t5-xl", "GTR-T5 xl"): "0.536 0.775 0.498",
            },
        ),
        "syntax",
        "Lower is better. On this scale, as the paper words it, always predicting the mean scores 0.5.",
        "Syntax",
        heading="Teacher",
    ),
    Exhibit(
        "Section 3",
        "The trees",
        listed(
            ("trees", "Trees", "1494"),
            ("training_trees", "For training", "1250"),
            ("validation_trees", "For validation", "244"),
            ("modules", "Modules", "273"),
        ),
        "syntax",
    ),
    Exhibit(
        "Module analysis",
        "The determiner-noun module on other first words",
        listed(
            ("probe.determiner", "Determiners, MSE (about)", "0.02"),
            ("probe.quantifier", "Quantifiers, MSE (about)", "0.11"),
            ("probe.adjective", "Adjectives, MSE (about)", "0.19"),
            ("probe.noun", "Nouns, MSE (about)", "0.21"),
        ),
        "syntax",
        page="Syntax",
    ),
    Exhibit(
        "Figure 3",
        "Learning curves",
        experiment="syntax",
        note="Table 1 holds the lowest point of each curve. No values are held for the paper's other figures.",
        page="Syntax",
        plots=(Plot("learning", "Figure 3", (".linear", ".nonlin", ".double")),),
    ),
)
