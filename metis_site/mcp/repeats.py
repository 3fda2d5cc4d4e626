"""Catches a key that is given twice in a tool call, such as two values of risk_class.

The SDK's parser keeps the last value in silence, so each transport shows us the message first.
"""

import json

from audit.inputs.files import parse_json
from audit.refusals import InvalidInput

# The only argument of a call that was caught. Its value is the refusal for the server to give.
REFUSED = "metis/refused"


def screened(raw: str) -> str:
    """The message as it came, unless it is a tool call with a repeated key."""
    try:
        parse_json(raw, "The message")
    except InvalidInput as refusal:
        try:
            message = json.loads(raw)
        except (ValueError, RecursionError):
            return raw  # it is not JSON at all, which the SDK answers for itself
        match message:
            case {"method": "tools/call", "params": dict(params)}:
                params["arguments"] = {REFUSED: str(refusal)}
                return json.dumps(message)
    return raw
