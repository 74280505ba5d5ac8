"""What a fitted text model needs of its features."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

from numpy.typing import NDArray

Rows = TypeVar("Rows", covariant=True)


class Features(Protocol[Rows]):
    """A frozen mapping from texts to the rows that a `Scorer` takes."""

    def transform(self, texts: Sequence[str]) -> Rows: ...

    def describe(self) -> dict[str, Any]:
        """Facts for `lect inspect`."""

    def store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]: ...
