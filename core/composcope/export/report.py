"""One HTML file that holds a whole result and opens offline."""

import platform

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from composcope.display import cell_text
from composcope.evaluation.evaluation import Evaluation
from composcope.export import outputs
from composcope.paths import app_root
from composcope.sections import failures, verdict
from composcope.study.workspace import versions


def report_html(result: Evaluation) -> str:
    tables = outputs.summary(result, full=True)
    del tables[verdict.VERDICT_TITLE]  # the template draws it at the top
    environment = Environment(
        loader=FileSystemLoader(app_root() / "assets"), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("report.html").render(
        result=result,
        answer=verdict.answer(result),
        narrowing=verdict.filter_sentences(result),
        asked=outputs.findings(result, asked=True),
        findings=outputs.findings(result, asked=False),
        warnings=outputs.warnings(result),
        figures=outputs.figures(result),
        tables={title: table.astype(object).map(cell_text) for title, table in tables.items()},
        thumbnails={
            title: result.study.thumbnails(table["Id"])
            for title, table in tables.items()
            if "Id" in table and result.study.images is not None
        },
        methods=outputs.methods_paragraph(result),
        terms=verdict.TERMS | failures.FAILURE_TERMS,
        versions=versions() | {"Python": platform.python_version()},
        plotly=get_plotlyjs(),
    )
