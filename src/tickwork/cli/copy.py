"""`tickwork copy`: from one machine to several."""

import os

import click

from tickwork.cli import options
from tickwork.cli.output import plain, print_json, print_message
from tickwork.runtime.managing.copying import copy_to_postgres


@click.command()
@click.argument("url")
@options.db_option
@options.json_option
def copy(url: str, db: str, as_json: bool) -> None:
    """Copy a SQLite store into an empty PostgreSQL database.

    Stop the server first. History, schedules, cursors and sleeping runs all carry over, and the copy is verified.
    """
    counts: dict[str, int] = {}

    def report(table: str, rows: int) -> None:
        counts[table] = rows
        print_message(f"  {table}: {rows:,} rows")

    copied = copy_to_postgres(db, url, os.environ, report)
    if as_json:
        print_json({"rows": counts})
    else:
        click.echo(plain(f"Copied and verified {sum(counts.values()):,} rows in {copied.target}."))
    if not copied.has_key:
        print_message(
            f"On every node, set TICKWORK_KEY to this store's key: by default, the text in {copied.source}.key."
        )
    print_message("Do not serve the SQLite file again, or each schedule will fire in both.")
