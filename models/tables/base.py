"""Column types that behave alike on SQLite, PostgreSQL and MySQL."""

from typing import Annotated, Any, ClassVar

from sqlalchemy import JSON, BigInteger, Double, Integer, MetaData, String, Text
from sqlalchemy.orm import DeclarativeBase, Mapped

# MySQL caps a key at 768 characters, and the longest key has three labels and three names.
MAX_LABEL_LENGTH = 60
MAX_NAME_LENGTH = 190

Label = Annotated[str, MAX_LABEL_LENGTH]  # chosen in the config or by aucwatch: a source, a task, a state
Name = Annotated[str, MAX_NAME_LENGTH]  # found in the data: a business line, a model, a slice value


def _exact_string(length: int) -> String:
    """MySQL's default collation would take `DNN` and `dnn` for one name."""
    return String(length).with_variant(String(length, collation="utf8mb4_bin"), "mysql", "mariadb")


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        Label: _exact_string(MAX_LABEL_LENGTH),
        Name: _exact_string(MAX_NAME_LENGTH),
        # MySQL's default would be 64 kB in the database's character set, often Latin-1.
        str: Text().with_variant(Text(1_000_000, collation="utf8mb4_bin"), "mysql", "mariadb"),
        int: BigInteger().with_variant(Integer(), "sqlite"),  # 64 bits too, and it can number rows
        float: Double,
        list[Any]: JSON(none_as_null=True),
        dict[str, Any]: JSON(none_as_null=True),
    }


class HasPhrases:
    # By field: the code and parameters behind its sentence. Null in rows from before schema 0002.
    phrases: Mapped[dict[str, Any] | None]


class HasMoreMetrics:
    more_metrics: Mapped[dict[str, Any] | None]  # those that have no column
