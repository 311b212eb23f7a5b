"""Schema creation and migration."""

import sqlite3
from pathlib import Path

MIGRATION_SCRIPTS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
APPLICATION_ID = int.from_bytes(b"Segu")


def get_schema_version(connection: sqlite3.Connection) -> int:
    """Return the number of applied scripts, or 0 if the database is not Segue's."""
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        return 0
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def create_schema(connection: sqlite3.Connection) -> None:
    """Create the current schema in an empty database.

    Importing sqlite-utils here would double the start-up time of a first scan.
    """
    connection.executescript(
        "\n".join(script.read_text(encoding="utf-8") for script in MIGRATION_SCRIPTS)
    )
    _set_schema_version(connection)


def apply_migrations(connection: sqlite3.Connection) -> None:
    """Apply all pending scripts in one transaction."""
    from sqlite_utils import Database, Migrations  # slow to import, and rarely needed

    migrations = Migrations("segue")
    for script in MIGRATION_SCRIPTS[get_schema_version(connection) :]:

        def run_script(db: Database, script: Path = script) -> None:
            db.executescript(script.read_text(encoding="utf-8"))

        migrations(name=script.stem)(run_script)
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        migrations.apply(Database(connection, execute_plugins=False))
        _set_schema_version(connection)


def _set_schema_version(connection: sqlite3.Connection) -> None:
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {len(MIGRATION_SCRIPTS)}")
