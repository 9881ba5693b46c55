"""How a request writes an option that a library message names."""

from ir_lm.options import Spelling

REQUEST_OPTIONS = frozenset(["model", "preset", "operators", "where", "relevant", "like", "k", "n"])
"""The options that a client can give in an address."""


def request_spelling(owner_spelling: Spelling) -> Spelling:
    """A spelling that writes a client's options as in an address, such as `operators=true`.

    Any other option, such as the one that made the index minimal, is for whoever runs the server
    to change. So it is written as that person would, with `owner_spelling`.
    """

    def as_parameter(name: str, value: object) -> str:
        if name not in REQUEST_OPTIONS:
            return owner_spelling(name, value)
        if value is ...:
            return f"{name}="
        if isinstance(value, bool):
            return f"{name}={str(value).lower()}"
        return f"{name}={value}"

    return as_parameter
