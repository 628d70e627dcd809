"""Named queries: SQL that the user wrote in a TOML file, with parameters that a model fills in."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from mcptray.common.errors import StartError
from mcptray.common.i18n import tr
from mcptray_servers.sql.guard import RefusedError, admit_in_some_mode
from mcptray_servers.sql.tokens import Dialect
from mcptray_servers.user_files import parse_typed

LARGEST_FILE = 1_000_000
# What every client accepts as a property's name.
_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,63}"
_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool}


class _Strict(BaseModel):
    # Most servers have no such file, so they should not pay for building these at start.
    model_config = ConfigDict(extra="forbid", defer_build=True)


class QueryParameter(_Strict):
    type: Literal["string", "integer", "number", "boolean"] = "string"
    description: str = ""
    # Without one, the parameter is required.
    default: str | int | float | bool | None = None

    def convert(self, value: Any) -> Any:
        """Raises ValueError for a value of another type."""
        config = ConfigDict(coerce_numbers_to_str=True)
        converted: Any = TypeAdapter(_TYPES[self.type], config=config).validate_python(value)
        if self.type != "string" and not (abs(converted) < 2**63 and math.isfinite(converted)):
            raise ValueError("out of range")
        return converted


class _Query(_Strict):
    sql: str
    description: str = ""
    parameters: dict[str, QueryParameter] = {}


class _File(_Strict):
    version: Literal[1] = 1
    queries: dict[str, _Query]


@dataclass(frozen=True)
class NamedQuery:
    name: str
    description: str
    sql: str
    parameters: Mapping[str, QueryParameter]

    @property
    def signature(self) -> str:
        shown = (
            f"{name}: {parameter.type}" + ("" if parameter.default is None else f" = {parameter.default!r}")
            for name, parameter in self.parameters.items()
        )
        return f"{self.name}({', '.join(shown)})"

    def bind(self, given: Mapping[str, Any]) -> dict[str, Any]:
        if unknown := sorted(given.keys() - self.parameters.keys()):
            raise ToolError(f"There is no parameter {unknown[0][:100]!r}. Call it as {self.signature}.")
        values = {}
        for name, parameter in self.parameters.items():
            value = parameter.default if given.get(name) is None else given[name]
            try:
                values[name] = parameter.convert(value)
            except ValueError:
                problem = "is missing" if value is None else f"is not a valid {parameter.type}"
                raise ToolError(f"The parameter {name} {problem}. Call it as {self.signature}.") from None
        return values


def load_queries(path: str, dialect: Dialect) -> dict[str, NamedQuery]:
    """Each passes the same guard as a model's own SQL."""
    try:
        described = _File.model_validate(parse_typed(_read(Path(path)), "TOML"))
        return {name: _checked(name, query, dialect) for name, query in described.queries.items()}
    except ValidationError as error:
        reason = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()[:5])
    except (OSError, ValueError, RecursionError) as error:
        reason = str(error)
    raise StartError(
        tr("The named queries in {path} cannot be used. Correct the file.\n{reason}", path=path, reason=reason)
    )


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise ValueError(tr("There is no file {path}.", path=path))
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(tr("The file is larger than 1 MB."))
    return path.read_bytes()


def _checked(name: str, query: _Query, dialect: Dialect) -> NamedQuery:
    try:
        statement = admit_in_some_mode(query.sql, dialect)
    except RefusedError as error:
        raise ValueError(f"{name}: {error}") from None
    if unused := sorted(query.parameters.keys() - statement.parameters):
        raise ValueError(tr("{query}: its SQL does not use :{parameter}.", query=name, parameter=unused[0]))
    undeclared = {key: QueryParameter() for key in sorted(statement.parameters - query.parameters.keys())}
    parameters = query.parameters | undeclared
    for key, parameter in parameters.items():
        if not re.fullmatch(_NAME, key):
            raise ValueError(
                tr("{query}: rename :{parameter}, using only A-Z, a-z, digits and _.", query=name, parameter=key)
            )
        try:
            if parameter.default is not None:
                parameter.convert(parameter.default)
        except ValueError:
            raise ValueError(
                tr("{query}: the default of :{parameter} is not of its type.", query=name, parameter=key)
            ) from None
    return NamedQuery(name, query.description, query.sql, parameters)
