"""`tickwork callback-url`: the address that starts a workflow."""

import click

from tickwork.cli import options
from tickwork.cli.output import print_json
from tickwork.cli.stored import reading
from tickwork.instants import Instant
from tickwork.runtime import lookups
from tickwork.runtime.triggers import callbacks


@click.command("callback-url")
@click.argument("workflow")
@click.option("--trigger", "trigger_name", metavar="NAME", help="Which trigger, if it has several.")
@click.option(
    "--key",
    type=click.Choice(["primary", "secondary"], case_sensitive=False),
    default="primary",
    show_default=True,
    help="Which of the workflow's keys signs it.",
)
@click.option("--not-after", type=options.TIME, help="When it expires. Without this it never does.")
@options.db_option
@options.json_option
def callback_url(
    workflow: str, trigger_name: str | None, key: str, not_after: Instant | None, db: str, as_json: bool
) -> None:
    """Print the signed URL of a Request or webhook trigger.

    Whoever has it can call that trigger, and nothing else. It begins with the address of the server that last ran.
    """
    with reading(db) as tx:
        found = lookups.workflow(tx, workflow)
        described = callbacks.callback_url(tx, found, trigger_name, tx.base_url(), key, not_after)
    if as_json:
        print_json(described)
    else:
        click.echo(described["value"])
