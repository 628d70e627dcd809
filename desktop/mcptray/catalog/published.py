"""A server as the MCP Registry describes it, and the draft for each way of running it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from mcptray.catalog.draft import Draft, slot
from mcptray.catalog.json_fields import as_text, list_in, object_in, objects_in, text_in
from mcptray.catalog.naming import server_name
from mcptray.common.errors import McptrayError
from mcptray.common.fields import Field, FieldType
from mcptray.common.i18n import tr
from mcptray.model import Entry

WAYS = ("npm", "pypi", "oci", "nuget", "mcpb", "remote")

_LAUNCHERS = {"npm": ("npx", "-y"), "pypi": ("uvx",), "oci": ("docker", "run", "-i", "--rm"), "nuget": ("dnx", "--yes")}
_FIELD_TYPES: dict[str, FieldType] = {"number": "number", "boolean": "boolean", "filepath": "file"}
_VARIABLE = re.compile(r"(?<!\$)\{([\w.-]+)\}")
_OFFICIAL = "io.modelcontextprotocol.registry/official"
# The schema cannot say that an option takes no value, so its description must: "Use stdio", "Enable writing".
_SWITCH = re.compile(r"(?i)(?:use|run|start) (?!the|a |this)|(?:enable|disable|allow|skip|force|turn)s?\b")
# These stay unnamed, so that the user's own mirror of them applies.
_DEFAULT_SOURCES = re.compile(r"https://(?:[\w-]+\.)?(?:docker\.io|nuget\.org)(?:/.*)?")


@dataclass(frozen=True)
class Way:
    """One of a server's packages, or one of its addresses. `type` is one of WAYS."""

    type: str
    # The package's name, or a URL.
    identifier: str
    described: Mapping[str, Any]
    # The package registry that it must come from. Empty for the one that the launcher is set to use.
    source: str = ""


@dataclass(frozen=True)
class PublishedServer:
    name: str
    title: str
    description: str
    version: str
    # active, deprecated or deleted
    status: str
    homepage: str
    # Only those that we can install.
    ways: tuple[Way, ...]

    @property
    def short_name(self) -> str:
        namespace, _, last = self.name.rpartition("/")
        is_generic = not re.sub(r"(?i)mcp|server|[\W_]", "", last)
        return server_name(namespace.rpartition(".")[2] if is_generic else last)

    def way(self, type: str | None = None) -> Way:
        if way := next((way for way in self.ways if type in (None, way.type)), None):
            return way
        available = ", ".join(dict.fromkeys(way.type for way in self.ways))
        raise McptrayError(
            tr("{name} has no such package that mcptray can install.", name=self.name),
            tr("It offers: {ways}.", ways=available) if available else tr("Paste the snippet from its README instead."),
        )


@dataclass(frozen=True)
class SearchPage:
    servers: tuple[PublishedServer, ...]
    # Asks for the next page. Empty on the last.
    cursor: str
    # When this page was fetched, if it comes from the cache because the registry cannot be reached.
    stale_since: float | None


def published_server(item: dict[str, Any], *, is_public: bool = False) -> PublishedServer:
    """`is_public` says that `item` is from the public MCP Registry."""
    server = object_in(item, "server")
    packages = [
        Way(package["registryType"], text_in(package, "identifier"), package, _source(package, is_public))
        for package in objects_in(server, "packages")
        # A package that listens on a port has to be kept running by somebody, which no client does.
        if text_in(package, "registryType") in WAYS
        and text_in(object_in(package, "transport"), "type") in ("stdio", "")
        and re.fullmatch(r"(?i)(?:https?://[\w.:-]+(?:/\S*)?)?", _source(package, is_public))
    ]
    remotes = [Way("remote", text_in(remote, "url"), remote) for remote in objects_in(server, "remotes")]
    return PublishedServer(
        name=text_in(server, "name"),
        title=text_in(server, "title"),
        description=text_in(server, "description"),
        version=text_in(server, "version"),
        status=text_in(object_in(object_in(item, "_meta"), _OFFICIAL), "status") or "active",
        homepage=text_in(object_in(server, "repository"), "url") or text_in(server, "websiteUrl"),
        # A launcher would take a name that starts with a dash for one of its own options.
        ways=tuple(way for way in (*packages, *remotes) if way.identifier and not way.identifier.startswith("-")),
    )


def _source(package: dict[str, Any], is_public: bool) -> str:
    """The public MCP Registry admits packages only from the public indexes, but images from several hosts."""
    url, kind = text_in(package, "registryBaseUrl").strip().rstrip("/"), package["registryType"]
    return "" if kind == "mcpb" or (is_public and kind != "oci") or _DEFAULT_SOURCES.fullmatch(url) else url


def draft_for(server: PublishedServer, way: Way) -> Draft:
    """For any way but a bundle, which has to be downloaded and read."""
    form = _Form()
    entry = _remote_entry(server, way, form) if way.type == "remote" else _package_entry(server, way, form)
    notes = (tr("Its publisher has marked it as deprecated."),) if server.status == "deprecated" else ()
    fields = tuple(form.fields.values())
    return Draft(entry, fields, server.description, notes, options=form.options, switches=form.switches)


def _remote_entry(server: PublishedServer, way: Way, form: "_Form") -> Entry:
    # No address works with braces in it, so there they are asked for even if they are not declared.
    variables = dict.fromkeys(_VARIABLE.findall(way.identifier)) | object_in(way.described, "variables")
    url = form.template({"value": way.identifier, "variables": variables, "isRequired": True})
    headers, is_sse = form.named(objects_in(way.described, "headers")), way.described.get("type") == "sse"
    return Entry(server.short_name, url=url, transport="sse" if is_sse else "http", headers=headers)


def _package_entry(server: PublishedServer, way: Way, form: "_Form") -> Entry:
    command, *launch = _LAUNCHERS[way.type]
    env = form.named(objects_in(way.described, "environmentVariables"))
    launch += [word for word in form.arguments(objects_in(way.described, "runtimeArguments")) if word not in launch]
    if way.type == "oci":
        launch += [word for name in env for word in ("-e", name)]
    own = form.arguments(objects_in(way.described, "packageArguments"))
    separator = ["--"] if own and way.type == "nuget" else []
    return Entry(server.short_name, command, (*launch, *_from_source(way, _pinned(server, way)), *separator, *own), env)


def _from_source(way: Way, package: str) -> list[str]:
    """The words that name the package. Without its source, a private name would run a stranger's public package."""
    if not way.source:
        return [package]
    url = urlsplit(way.source)
    match way.type:
        case "npm":
            return ["--registry", way.source, package]
        case "pypi":
            # uv looks in the first before the user's own indexes, and the second takes the public one's place.
            index = way.source if url.path else f"{way.source}/simple"
            return ["--index", index, "--default-index", index, package]
        case "nuget":
            return [package, "--source", way.source if url.path else f"{way.source}/v3/index.json"]
    has_host = re.match(r"(?:[^/]*[.:][^/]*|localhost)/", package)
    return [package if has_host else f"{url.netloc}{url.path.removesuffix('/v2')}/{package}"]


def _pinned(server: PublishedServer, way: Way) -> str:
    """So that what runs tomorrow is what was checked today."""
    version = text_in(way.described, "version")
    version = server.version if version in ("", "latest") else version
    if not version or (way.type == "oci" and re.search(r"[:@]", way.identifier.rpartition("/")[2])):
        return way.identifier
    return f"{way.identifier}{':' if way.type == 'oci' else '@'}{version}"


class _Form:
    """Collects a field for each of the registry's inputs while their texts are made."""

    def __init__(self) -> None:
        self.fields: dict[str, Field] = {}
        self.options: dict[str, str] = {}
        self.switches: dict[str, list[str]] = {}

    def named(self, inputs: list[dict[str, Any]]) -> dict[str, str]:
        named = {name: item for item in inputs if (name := text_in(item, "name"))}
        return {name: self.value(name, item) for name, item in named.items()}

    def arguments(self, inputs: list[dict[str, Any]]) -> list[str]:
        words: list[str] = []
        for number, item in enumerate(inputs, 1):
            option = text_in(item, "name") if item.get("type") == "named" else ""
            key = option.lstrip("-") or text_in(item, "valueHint") or text_in(item, "name") or f"argument{number}"
            if option and _takes_no_value(option, item):
                if (
                    item.get("isRequired")
                    or not _SWITCH.match(text_in(item, "description"))
                    or option in ("-i", "--rm")
                ):
                    words.append(option)
                    continue
                text = self._slot(key, item | {"format": "boolean"})
                self.switches[text] = [option]
            else:
                text = self.value(key, item)
                is_off = item.get("format") == "boolean" and text_in(item, "default") == "false"
                if option and is_off and not item.get("isRequired") and "value" not in item:
                    # False needs no saying here, and a server that wants a bare flag would read "--write false" as on.
                    self.switches[text] = [option, "true"]
            if "⟨" in text:
                self.options[text] = option
                words.append(text)
            else:
                words += filter(None, [option, text])
        return words

    def value(self, key: str, item: dict[str, Any]) -> str:
        return self.template(item) if text_in(item, "value") else self._slot(key, item)

    def template(self, item: dict[str, Any]) -> str:
        """A fixed value, in which a `{name}` that is one of its `variables` is filled in and any other stays."""
        variables = object_in(item, "variables")
        inherited = {key: item[key] for key in ("isRequired", "isSecret", "isRepeated", "description") if key in item}

        def variable(found: re.Match[str]) -> str:
            # Many publishers write a secret as "Bearer {key}" and declare nothing.
            if found[1] not in variables and (variables or not item.get("isSecret")):
                return found[0]
            described = object_in(variables, found[1])
            return text_in(described, "value") or self._slot(found[1], inherited | described, is_shared=True)

        return _VARIABLE.sub(variable, text_in(item, "value"))

    def _slot(self, key: str, item: dict[str, Any], *, is_shared: bool = False) -> str:
        """A variable `is_shared` by the values that name it. Two arguments of one name each get their own field."""
        while key in self.fields and not is_shared:
            key = f"{key}{len(self.fields) + 1}"
        sample = text_in(item, "placeholder")
        choices = tuple(map(as_text, list_in(item, "choices")))
        kind = _FIELD_TYPES.get(text_in(item, "format"), "text")
        # The registry gives every default as text.
        written, is_repeated = text_in(item, "default"), item.get("isRepeated") is True
        kind = "secret" if item.get("isSecret") else "choice" if choices else kind
        default = written.lower() == "true" if kind == "boolean" else written
        field = Field(
            key,
            key,
            kind,
            " ".join(filter(None, [text_in(item, "description"), sample and f"({sample})"])),
            required=item.get("isRequired") is True,
            multiple=is_repeated,
            default=([default] if is_repeated else default) if written else None,
            choices=choices,
            advanced=not (item.get("isRequired") or item.get("isSecret")),
        )
        self.fields.setdefault(key, field)
        return slot(key)


def _takes_no_value(option: str, item: dict[str, Any]) -> bool:
    if item.keys() & {"value", "valueHint", "default", "format", "choices", "isSecret", "placeholder"}:
        return False
    description = text_in(item, "description")
    return not description or bool(re.fullmatch(r"-[dit]|--rm", option) or _SWITCH.match(description))
