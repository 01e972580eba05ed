"""Prints a model for a person."""

import shlex

from pnpe import summary
from pnpe.cli.terminal import print_table, say
from pnpe.records import Record


def reference(model: Record) -> str:
    return f"{model.name}@{model.version}"


def print_model(verb: str, model: Record, service_url: str) -> None:
    say(f"{verb} {reference(model)} on {model.training_rows:,} rows.")
    facts = summary.facts(model)
    if model.comparison and model.live:
        facts[f"Against version {model.comparison.live_version}"] = model.comparison.reason
    if not model.live:
        facts["Not live"] = f"the name {model.name} still means another version; see `pnpe promote`"
    print_table(None, facts.items())
    say(f"See it at {service_url}/console/models/{model.id}")
    name = model.name if model.live else reference(model)
    say(f"Use it with: pnpe predict {'-- ' * name.startswith('-')}{shlex.quote(name)} FILE")
