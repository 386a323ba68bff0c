"""Read the result of a query. No message may show the address, which can hold a password."""

import re
from pathlib import Path
from urllib.parse import quote, unquote

import polars as pl
import sqlalchemy

from sortal.errors import InputError
from sortal.table import limits
from sortal.table.names import distinct
from sortal.table.reading import Findings

BATCH_ROWS = 50_000


def read_query(address: str, query: str, findings: Findings) -> pl.DataFrame:
    try:
        url = _url(address, findings)
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        options = {"no_parameters": True}
        if url.get_backend_name() == "postgresql":
            options |= {"postgresql_readonly": True, "stream_results": True}
        with engine.connect().execution_options(**options) as connection:  # and never committed
            result = connection.exec_driver_sql(query.strip().rstrip(";"))
            names = distinct(list(result.keys()))
            limits.check_columns(len(names), "The query's result")
            batches = [_frame(names, rows) for rows in result.partitions(BATCH_ROWS)]
    except InputError:
        raise
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise InputError(
            "The database address cannot be read. It should look like "
            "postgresql://user:password@host/name or sqlite:///shop.db."
        ) from None
    except ImportError as error:
        raise InputError(f"This database needs the {error.name} package; install it.") from None
    except sqlalchemy.exc.SQLAlchemyError as error:
        cause = " ".join(str(getattr(error, "orig", error)).split())
        raise InputError(f"The query failed: {_without_password(cause, address)}") from None
    return pl.concat(batches, how="vertical_relaxed") if batches else pl.DataFrame()


def _url(address: str, findings: Findings) -> sqlalchemy.URL:
    address = address if "://" in address else f"sqlite:///{address}"
    # A password is often typed with an @ of its own; the host starts after the last.
    address = re.sub(
        r"(://[^:/@]*:)([^?]*)@", lambda part: f"{part[1]}{quote(unquote(part[2]), '')}@", address
    )
    url = sqlalchemy.make_url(address)
    findings.name = Path(url.database or "query").name
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        return url
    path = Path(url.database or "").expanduser().resolve()
    if not path.is_file():
        raise InputError(f"The database {path} does not exist.")
    findings.paths = [str(path)]
    return url.set(database=path.as_uri(), query={"mode": "ro", "uri": "true"})


def _frame(names: list[str], rows: object) -> pl.DataFrame:
    columns = []
    for name, cells in zip(names, zip(*rows, strict=True), strict=True):  # type: ignore[misc]
        kinds = {type(cell).__name__ for cell in cells} - {"NoneType"}
        if kinds and kinds <= {"int", "float", "Decimal"} and kinds != {"int"}:
            cells = [None if cell is None else float(cell) for cell in cells]
        elif len(kinds) > 1 or not kinds <= {
            "int",
            "bool",
            "date",
            "datetime",
            "time",
            "timedelta",
        }:
            cells = [None if cell is None else str(cell) for cell in cells]
        columns.append(pl.Series(name, cells))
    return pl.DataFrame(columns)


def _without_password(text: str, address: str) -> str:
    secrets = re.findall(r"://[^:/@]*:(.+)@", address) + re.findall(
        r"(?i)(?:password|pwd)=([^&;]+)", address
    )
    for secret in secrets:
        text = text.replace(secret, "***").replace(unquote(secret), "***")
    return text
