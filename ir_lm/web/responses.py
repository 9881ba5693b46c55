"""Encoding an answer or a refusal as JSON."""

import msgspec
from starlette.responses import Response

from ir_lm.display import printable_json


def json_response(value: object, status: int = 200) -> Response:
    """Encoded as the commands encode it, with infinities as null and control codes escaped."""
    # msgspec needs a hook for a subclass of str, such as a term.
    encoded = msgspec.json.encode(value, enc_hook=str.__str__)
    return Response(printable_json(encoded.decode()), status, media_type="application/json")


def refusal(status: int, message: str, **details: object) -> Response:
    """The response that says why a request is not answered."""
    return json_response({"error": message, **details}, status)
