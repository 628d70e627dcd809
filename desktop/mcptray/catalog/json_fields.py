"""Reads other people's JSON, in which any field may be absent or of the wrong type."""

import json
from typing import Any


def object_in(data: Any, key: str) -> dict[str, Any]:
    value = data.get(key) if isinstance(data, dict) else None
    return value if isinstance(value, dict) else {}


def list_in(data: Any, key: str) -> list[Any]:
    value = data.get(key) if isinstance(data, dict) else None
    return value if isinstance(value, list) else []


def objects_in(data: Any, key: str) -> list[dict[str, Any]]:
    return [item for item in list_in(data, key) if isinstance(item, dict)]


def text_in(data: Any, key: str) -> str:
    return as_text(data.get(key) if isinstance(data, dict) else None)


def number_in(data: dict[str, Any], key: str) -> float | None:
    value = data.get(key)
    return value if isinstance(value, int | float) else None


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
