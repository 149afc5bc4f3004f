"""Prints the path of the test binary that cargo's JSON messages, on stdin, announce."""

import json
import sys

for message in map(json.loads, sys.stdin):
    if message.get("executable") and message["target"]["kind"] == ["test"]:
        print(message["executable"])
