"""Schema changes that can be repeated.

MySQL commits each one at once, so a migration that was killed starts again with some already made.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op


def create_table(name: str, *parts: Any) -> None:
    op.create_table(name, *parts, if_not_exists=True)


def add_column(table: str, column: sa.Column[Any]) -> None:
    if column.name not in {each["name"] for each in sa.inspect(op.get_bind()).get_columns(table)}:
        op.add_column(table, column)


def add_key_column(table: str, column: sa.Column[Any], *, copy_of: str) -> None:
    """Adds the column to the primary key, behind the column `copy_of`, whose values it starts with."""
    key = sa.inspect(op.get_bind()).get_pk_constraint(table)["constrained_columns"]
    if column.name in key:
        return
    add_column(table, column)
    op.execute(f"UPDATE {table} SET {column.name} = {copy_of}")
    with op.batch_alter_table(table) as changes:
        changes.alter_column(column.name, existing_type=column.type, nullable=False)
    key.insert(key.index(copy_of) + 1, column.name)
    if op.get_bind().dialect.name in ("mysql", "mariadb"):  # in one step, or a kill would lose the key
        columns = ", ".join(f"`{name}`" for name in key)
        op.execute(f"ALTER TABLE {table} DROP PRIMARY KEY, ADD PRIMARY KEY ({columns})")
        return
    with op.batch_alter_table(table) as changes:
        changes.drop_constraint(f"pk_{table}", type_="primary")
        changes.create_primary_key(f"pk_{table}", key)


def create_index(name: str, table: str, columns: list[str], *, unique: bool = False) -> None:
    # MySQL has no IF NOT EXISTS for indexes.
    if not sa.inspect(op.get_bind()).has_index(table, name):
        op.create_index(name, table, columns, unique=unique)


def drop_view(name: str) -> None:
    op.execute(f"DROP VIEW IF EXISTS {name}")


def create_view(name: str, query: str) -> None:
    drop_view(name)
    op.execute(f"CREATE VIEW {name} AS {query}")
