"""For each line of byte values: decodes it, builds the message anew, and prints its bytes."""

import json
import sys

import xla_prost


def rebuilt(value):
    if not isinstance(value, xla_prost.Message):
        return value
    return type(value)(**{name: rebuilt(field) for name, field in value.list_fields()})


message_type = xla_prost.message_type(sys.argv[1])
for line in sys.stdin:
    print(*bytes(rebuilt(message_type.decode(bytes(json.loads(line))))), flush=True)
