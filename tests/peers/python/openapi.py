"""Checks calls against an OpenAPI description, 3.0 or 3.1, in JSON or YAML.

A script for each service corrects the mistakes in its description, and then calls `main`.
"""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote

import yaml
from jsonschema import Draft4Validator, Draft202012Validator, FormatChecker
from jsonschema.exceptions import best_match

Node = dict[str, Any]

NUMBER = r"(0|[1-9][0-9]*)(\.[0-9]+)?"


@dataclass
class Call:
    method: str
    path: str
    query: str
    body: str
    status: int
    answer: str | None
    """None to check only the request."""


def without_nullable(node: Node) -> Node:
    """`nullable` is OpenAPI 3.0's own keyword, which a JSON Schema validator would ignore."""
    if node.get("nullable") is True:
        del node["nullable"]
        return {"anyOf": [{"type": "null"}, node]}
    return node


def pattern(template: str) -> str:
    """A file's `path` is the one parameter that spans segments, or is empty."""
    return re.sub(
        r"\{([\w-]+)\}", lambda name: "(.*)" if name[1] == "path" else "([^/]+)", template
    )


class Description:
    def __init__(self, path: Path) -> None:
        self.root: Node = (
            json.loads(path.read_bytes(), object_hook=without_nullable)
            if path.suffix == ".json"
            else yaml.load(path.read_bytes(), yaml.CSafeLoader)
        )
        dialect = Draft4Validator if self.root["openapi"] < "3.1" else Draft202012Validator
        self.validator = dialect(self.root, format_checker=FormatChecker())
        # By status, the responses that any operation can give, though few of them list these.
        self.unlisted: dict[int, Node] = {}
        # A literal segment wins over a parameter.
        self.templates = sorted(self.root["paths"], key=lambda template: template.count("{"))

    def resolve(self, node: Node) -> Node:
        if "$ref" not in node:
            return node
        target = self.root
        for key in node["$ref"].split("/")[1:]:
            target = target[key]
        return target

    def find(self, call: Call) -> tuple[Node, dict[str, str]] | None:
        """The operation, and the values of its path's parameters."""
        for template in self.templates:
            operation = self.root["paths"][template].get(call.method.lower())
            if operation and (found := re.fullmatch(pattern(template), call.path)):
                names = re.findall(r"\{([\w-]+)\}", template)
                return operation, dict(zip(names, map(unquote, found.groups()), strict=True))
        return None

    def violations(self, what: str, value: object, schema: Node) -> Iterator[str]:
        for error in self.validator.evolve(schema=schema).iter_errors(value):
            cause = best_match([error])
            yield f"{what} at {cause.json_path}: {cause.message[-200:]}"

    def check_parameters(self, operation: Node, place: str, given: dict[str, str]) -> Iterator[str]:
        parameters = map(self.resolve, operation.get("parameters", []))
        known = {each["name"]: each for each in parameters if each["in"] == place}
        for name in given.keys() - known.keys():
            yield f"unknown parameter {name}"
        for name, parameter in known.items():
            schema = self.resolve(parameter["schema"])
            if name in given:
                text = given[name]
                is_number = schema.get("type") in ("integer", "number")
                value = json.loads(text) if is_number and re.fullmatch(NUMBER, text) else text
                yield from self.violations(f"parameter {name}", value, schema)
            elif parameter.get("required"):
                yield f"missing parameter {name}"

    def check_body(self, operation: Node, body: str) -> Iterator[str]:
        wanted = operation.get("requestBody", {})
        if not body:
            if wanted.get("required"):
                yield "missing body"
        elif not wanted:
            yield "unexpected body"
        else:
            # A service may ignore a misspelt field, and then its schemas let one through.
            schema = self.resolve(wanted["content"]["application/json"]["schema"])
            closed = {"additionalProperties": False} if "properties" in schema else {}
            yield from self.violations("body", json.loads(body), closed | schema)

    def check_answer(self, operation: Node, call: Call) -> Iterator[str]:
        if call.answer is None:
            return
        response = operation["responses"].get(str(call.status), self.unlisted.get(call.status))
        if response is None:
            yield f"unknown status {call.status}"
        elif "content" not in self.resolve(response):
            if call.answer:
                yield "unexpected answer"
        else:
            schema = self.resolve(response)["content"]["application/json"]["schema"]
            yield from self.violations("answer", json.loads(call.answer), schema)


def report(description: Description, calls: list[Call]) -> dict[str, list[str]]:
    operations: set[str] = set()
    problems: set[str] = set()
    for call in calls:
        found = description.find(call)
        if found is None:
            problems.add(f"{call.method} {call.path}: unknown operation")
            continue
        operation, in_path = found
        in_query = dict(parse_qsl(call.query, keep_blank_values=True))
        wrong = [
            *description.check_parameters(operation, "path", in_path),
            *description.check_parameters(operation, "query", in_query),
            *description.check_body(operation, call.body),
            *description.check_answer(operation, call),
        ]
        problems.update(f"{operation['operationId']}: {problem}" for problem in wrong)
        if call.status < 400:
            operations.add(operation["operationId"])
    return {"operations": sorted(operations), "problems": sorted(problems)}


def main(description: Description) -> None:
    """Reads a JSON list of calls. Prints the operations that succeeded, and what is wrong."""
    given = [Call(**call) for call in json.load(sys.stdin)]
    json.dump(report(description, given), sys.stdout)
