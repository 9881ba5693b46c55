"""How results borrow from an index, so that closing it takes back what they hold.

No file is ever unmapped by force: it goes when the last reference to its arrays does. So a search
that is running on another thread finishes safely, and the files are released as it returns.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Generic, TypeVar
from weakref import WeakSet

from ir_lm.errors import ClosedError

Value = TypeVar("Value")
Value_co = TypeVar("Value_co", covariant=True)


class Loan(Generic[Value_co]):
    """A reference to something that keeps an index's files mapped, until the index is closed."""

    __slots__ = ("__weakref__", "_value")

    def __init__(self, value: Value_co) -> None:
        self._value: Value_co | None = value

    @property
    def value(self) -> Value_co:
        """What was lent. Raises `ClosedError` once the loan has ended."""
        value = self._value
        if value is None:
            raise ClosedError("this needs the index, which has been closed; open it again")
        return value

    @property
    def has_ended(self) -> bool:
        """Whether the index has been closed."""
        return self._value is None

    def end(self) -> None:
        """Let go of the value."""
        self._value = None


class Lender:
    """The loans of one index, over all its commits. It keeps none of them alive."""

    def __init__(self) -> None:
        self._loans: WeakSet[Loan[object]] = WeakSet()
        self._is_closed = False

    def lend(self, value: Value) -> Loan[Value]:
        """A loan of the value, which has ended already if the index is closed."""
        loan = Loan(value)
        # Listed before the check, so that a `close` on another thread cannot miss it.
        self._loans.add(loan)
        if self._is_closed:
            loan.end()
        return loan

    def lend_each(self, values: Iterator[Value]) -> Iterator[Value]:
        """The values of an iterator that reads the index, for as long as that is open."""
        return _borrowed(self.lend(values))

    def close(self) -> None:
        """End every loan, and any that is made later."""
        self._is_closed = True
        # Popping until it is empty is safe while other threads add to the set; a loop is not.
        with suppress(KeyError):
            while True:
                self._loans.pop().end()


def _borrowed(loan: Loan[Iterator[Value]]) -> Iterator[Value]:
    # A `for` loop would hold the iterator, and so the files, after the loan has ended.
    while True:
        try:
            value = next(loan.value)
        except StopIteration:
            return
        yield value
