"""Where the samples are kept, and how one becomes a store again.

A format's folder has two files for each database: the store, and what the commands showed of it.
"""

import gzip
import json
from pathlib import Path

FOLDER = Path(__file__).parent
FORMATS = sorted(path.name for path in FOLDER.glob("[0-9]" * 4))
_STORES = {"sqlite": "sqlite.db.gz", "postgres": "postgres.sql.gz"}


def save(folder, database, store, shown):
    folder.mkdir(exist_ok=True)
    files = {_STORES[database]: store, f"{database}.json.gz": json.dumps(shown).encode()}
    for name, content in files.items():
        (folder / name).write_bytes(gzip.compress(content, mtime=0))


def restore(revision, database, location):
    """Gives what was shown when the sample was made."""
    store = gzip.decompress((FOLDER / revision / _STORES[database]).read_bytes())
    if database == "sqlite":
        Path(location).write_bytes(store)
    else:
        import psycopg

        with psycopg.connect(location) as connection:
            connection.execute(store)
    return json.loads(gzip.decompress((FOLDER / revision / f"{database}.json.gz").read_bytes()))
