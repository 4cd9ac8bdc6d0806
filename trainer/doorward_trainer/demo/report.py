"""One visit, as the demo shows it."""

import click

from doorward.verify.evidence import EXPERTS_OF_TRAIT
from doorward_trainer.demo.porch import Visit

_EXPERT_NAMES = {"egm": "elastic graph", "hmm": "digit HMMs", "lips": "movement"}
_BAR_CELLS = 10  # on each side of the middle
_FULL_BAR_LOG_RATIO = 10.0


def show_visit(visit: Visit, names: dict[str, str]) -> None:
    """`names` has the name of each person id."""
    decision = visit.decision
    scores = decision["scores"] or {}
    if scores.get("fused") is not None:
        click.echo(f"  {'':<20}{'score':>9}  {'stranger':>{_BAR_CELLS}}|resident")
        for trait, experts in EXPERTS_OF_TRAIT.items():
            for expert in experts:
                label = f"  {trait:<6}{_EXPERT_NAMES.get(expert, expert):<14}"
                if expert in scores:
                    click.echo(f"{label}{scores[expert]:>9.3f}  {_bar(decision['log_ratios'][expert])}")
                else:
                    click.echo(f"{label}{'absent':>9}")
        click.echo(f"  {'fused':<20}{scores['fused']:>9.3f}  {_bar(scores['fused'])}")
        said, live = (_yes_or_no(decision[check]) for check in ("said_prompt", "live"))
        click.echo(f"  Said the digits: {said}.  Lips moved with them: {live}.")
    if decision["granted"]:
        verdict = f"Granted to {names[decision['person']]}."
    else:
        verdict = f"Refused ({decision['reason']}): {decision['message']}"
    lock = click.style("OPEN", "green", bold=True) if visit.opened else click.style("SHUT", "red", bold=True)
    click.echo(f"  {verdict}\n  Lock: {lock}")


def _bar(log_ratio: float) -> str:
    """The weight of an expert's evidence, leftwards against the person and rightwards for them."""
    cells = "#" * round(_BAR_CELLS * min(abs(log_ratio) / _FULL_BAR_LOG_RATIO, 1))
    if log_ratio < 0:
        return click.style(cells.rjust(_BAR_CELLS), "red") + "|"
    return "|".rjust(_BAR_CELLS + 1) + click.style(cells, "green")


def _yes_or_no(answer: bool | None) -> str:
    return {True: "yes", False: "no", None: "not measured"}[answer]
