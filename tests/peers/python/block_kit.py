"""Checks messages and modals with slack_sdk's own models.

Reads a JSON list of them on stdin, and prints a JSON list of what is wrong.
"""

import json
import logging
import sys
from collections.abc import Iterator
from typing import Any

from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.blocks import Block, BlockElement, Option
from slack_sdk.models.views import View


class RaiseWarnings(logging.Handler):
    """slack_sdk skips a type that it does not know, and only logs that."""

    def emit(self, record: logging.LogRecord) -> None:
        raise SlackObjectFormationError(record.getMessage())


def check_elements(parent: dict[str, Any]) -> None:
    """A block's own check reaches neither nested elements nor a menu's options."""
    for element in [parent["element"]] if "element" in parent else parent.get("elements", []):
        for parsed in BlockElement.parse_all([element]):
            parsed.to_dict()
        for option in element.get("options", []):
            Option(label=option["text"]["text"], value=option["value"]).to_dict()
        check_elements(element)


def check(surface: dict[str, Any]) -> None:
    for block in surface["blocks"]:
        parsed = Block.parse(block)
        if parsed is None:
            raise SlackObjectFormationError("a block has no type")
        parsed.to_dict()
        check_elements(block)
    if surface.get("type") == "modal":
        View(**surface).to_dict()


def problems(surfaces: list[dict[str, Any]]) -> Iterator[str]:
    for surface in surfaces:
        try:
            check(surface)
        except (SlackObjectFormationError, TypeError) as error:
            yield f"{error}, in {json.dumps(surface):.300}"


if __name__ == "__main__":
    logging.getLogger("slack_sdk").addHandler(RaiseWarnings(logging.WARNING))
    json.dump(list(problems(json.load(sys.stdin))), sys.stdout)
