"""Lists what programs can lean on, a line for each name, argument, flag, field and route.

It imports nothing from tests, so that it runs in any release's own checkout and virtualenv.
A line that begins with "needs" is something that a caller must give.
"""

import argparse
import asyncio
import inspect
import json
import os
import re
import sys
import tempfile
from importlib import import_module
from pathlib import Path


def verbs():
    """Those in the table of docs/python.md."""
    table = Path("docs/python.md").read_text().partition("## Verbs")[2]
    for modules, names in re.findall(r"^\| (`.*?) \| (.*) \|$", table, re.M):
        first, *others = re.findall(r"`([\w.]+)`", modules)
        paths = [first, *(first.rpartition(".")[0] + o if o[0] == "." else o for o in others)]
        for name in re.findall(r"`(\w+)`", names):
            for path in (path for path in paths if hasattr(import_module(path), name)):
                verb = getattr(import_module(path), name)
                if verb.__module__ == path or len(paths) == 1:
                    yield f"{path}.{name}", verb


def python():
    from audit.people.actors import Actor

    makers = [(f"Actor.{n}", getattr(Actor, n)) for n in ("named", "operator", "local_agent")]
    for name, function in (*verbs(), *makers):
        yield f"python {name}"
        for place, one in enumerate(inspect.signature(function).parameters.values()):
            called = f"#{place}" if one.kind is one.POSITIONAL_ONLY else one.name
            yield f"python {name} takes {called}"
            if one.default is one.empty and one.kind is not one.VAR_KEYWORD:
                yield f"needs python {name} takes {called}"
        result = inspect.signature(function).return_annotation
        for model in (result, *getattr(result, "__args__", ())):
            yield from (f"python {name} gives {f}" for f in getattr(model, "model_fields", ()))


def commands():
    from django.core.management import get_commands, load_command_class

    def flags(said, parser):
        yield f"command {said}"
        positions = iter(range(99))
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                for word, inner in action.choices.items():
                    yield from flags(f"{said} {word}", inner)
                continue
            for flag in action.option_strings or [f"#{next(positions)}"]:
                yield f"command {said} takes {flag}"
                yield from (f"command {said} takes {flag} {one}" for one in action.choices or ())
                if action.required and action.nargs != "*":
                    yield f"needs command {said} takes {flag}"

    for name, app in get_commands().items():
        if app in ("audit", "fragments", "review", "retrieval", "metis_site"):
            yield from flags(name, load_command_class(app, name).create_parser("metis", name))


def fields(said, schema, root, within=()):
    """The fields and choices of a JSON schema, at any depth."""
    if ref := schema.get("$ref"):
        target = root
        for step in ref.split("/")[1:]:
            target = target[step]
        if ref not in within:
            yield from fields(said, target, root, (*within, ref))
    for part in (*schema.get("anyOf", ()), *schema.get("allOf", ()), schema.get("items")):
        yield from fields(said, part, root, within) if part else ()
    yield from (f"{said} = {choice}" for choice in schema.get("enum", ()))
    for name, part in schema.get("properties", {}).items():
        yield f"{said} {name}"
        if name in schema.get("required", ()) and " takes" in said:
            yield f"needs {said} {name}"
        yield from fields(f"{said} {name}", part, root, within)


def rest():
    from drf_spectacular.generators import SchemaGenerator

    root = json.loads(json.dumps(SchemaGenerator().get_schema(public=True), default=str))
    for path, methods in root["paths"].items():
        for method, route in methods.items():
            yield (said := f"rest {method.upper()} {path}")
            for one in route.get("parameters", ()):
                yield f"{said} takes {one['name']}"
                yield from [f"needs {said} takes {one['name']}"] * one.get("required", False)
            bodies = {f"{said} takes": route.get("requestBody", {})}
            bodies |= {f"{said} gives {n}": r for n, r in route["responses"].items() if n < "3"}
            for which, body in bodies.items():
                for content in body.get("content", {}).values():
                    yield from fields(which, content["schema"], root)


def pages():
    from django.urls import get_resolver

    def below(patterns, front):
        for one in patterns:
            path = front + re.sub(r"<[^>]*>", "<>", str(one.pattern))
            yield from below(one.url_patterns, path) if hasattr(one, "url_patterns") else [path]

    paths = below(get_resolver().url_patterns, "/")
    # Django's index of an app is routed by a pattern that names every app, in no fixed order.
    return (f"page {path}" for path in paths if not path.startswith(("/v1/", "/admin/^")))


def tools():
    from mcp import Client, StdioServerParameters

    async def listed():
        program = {"command": sys.executable, "args": ["manage.py", "mcp"], "env": dict(os.environ)}
        async with Client(StdioServerParameters(**program)) as client:
            return (await client.list_tools()).tools

    for tool in asyncio.run(listed()):
        yield f"tool {tool.name}"
        for which, schema in (("takes", tool.input_schema), ("gives", tool.output_schema or {})):
            yield from fields(f"tool {tool.name} {which}", schema, schema)


def lines():
    import metis_site

    metis_site.setup()
    from audit.people import workspaces

    workspaces.create_workspace(workspace_id="wsp_listed")
    return sorted({*python(), *commands(), *rest(), *pages(), *tools()})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("METIS_HOME", scratch)
        print(*lines(), sep="\n")
