"""The report's page: figures and charts put into the template."""

import base64
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from doorward.formats.archive import write_atomically
from doorward_trainer.evaluation.score_files import ScoreTable
from doorward_trainer.report import charts, summary


def write_report(
    path: Path, title: str, test: ScoreTable, dev: ScoreTable | None = None, notes: Sequence[str] = ()
) -> None:
    """`dev` gives the thresholds for FA and FR. `notes` are sentences for the top of the page."""
    write_atomically(path, render_report(title, test, dev, notes), mode=0o644)


def render_report(title: str, test: ScoreTable, dev: ScoreTable | None, notes: Sequence[str]) -> bytes:
    environment = Environment(
        loader=PackageLoader("doorward_trainer.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": summary.percent,
        "count": "{:,}".format,
        "image": lambda svg: "data:image/svg+xml;base64," + base64.b64encode(svg).decode(),
    }
    environment.tests["known"] = lambda value: not np.isnan(value)
    results = summary.measure(test, dev)
    measurable = summary.has_both_kinds(test)
    page = environment.get_template("report.html").render(
        title=title,
        notes=notes,
        test=test,
        dev=dev,
        people=np.unique(test.people).size,
        results=results,
        intervals={result.name: summary.rate_intervals(test, result) for result in results},
        outcomes=summary.outcomes(test, results),
        det_charts=_det_charts(test) if measurable else {},
        histograms={result.name: charts.histogram(test, result.name, result.threshold) for result in results},
        weight_charts=list(map(charts.weight_chart, summary.weight_curves(test, dev))) if measurable else [],
    )
    return page.encode(errors="replace")


def _det_charts(test: ScoreTable) -> dict[str, bytes]:
    """By caption. The deployed fusion is in both, to compare by."""
    systems = test.systems
    fusions = [name for name in test.fusions if name in systems]
    groups = {"experts": [name for name in test.experts if name in systems] + fusions[-1:]}
    if len(fusions) > 1:
        groups["fusions"] = fusions
    deployed = fusions[-1] if fusions else None
    return {
        caption: charts.det_chart(test, {name: systems[name] for name in names}, deployed)
        for caption, names in groups.items()
        if names
    }
