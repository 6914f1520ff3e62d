"""Labels: how they are spelt, listed, read and matched."""

from typing import Any

from idmfast._labels import index


class Labels(index.Labels):
    """Only for opening a `Simulation` that the first release stored, which names this class."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__init__(state["values"], state["given_order"])
