"""One self-contained HTML page about a set of trials."""

from doorward_trainer.report.page import write_report

__all__ = ["write_report"]
