"""The `train` command."""

import click

from ui.cli.common import json_option, open_engine, print_json


@click.command("train")
@click.option("--model", default="segue", help="Train `hawkes` or `mhpe` instead of `segue`.")
@json_option
def train_command(model: str, as_json: bool) -> None:
    """Train the models on your history now.

    The window and `segue follow` do this automatically.
    """
    metrics = open_engine().recommender.train_model(model)
    if as_json:
        print_json(metrics)
    else:
        for name, value in metrics.items():
            click.echo(f"{name.replace('_', ' ')}: {value}")
        improvements = [value for name, value in metrics.items() if name.endswith("_improved")]
        if improvements and not any(improvements):
            click.echo("Training found no gain in your history so far.", err=True)
