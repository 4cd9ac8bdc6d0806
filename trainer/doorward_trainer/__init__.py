"""The operator's side: fitting, evaluation, the site and the demo."""
