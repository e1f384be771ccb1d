"""The deltas and the input of a run so far, so that the timeline can go back to any moment."""

from array import array

from sandbox.input.state import Snapshot

_MOST_UPDATES = 2_000_000  # nine hours at 60 FPS


class History:
    def __init__(self) -> None:
        self.place = 0  # the updates that the scene has had; the rest were rewound
        self._deltas = array("d")
        self._inputs: dict[int, Snapshot] = {}  # by update, where it had changed
        self._unused: Snapshot | None = None

    @property
    def upcoming(self) -> tuple[float, Snapshot | None] | None:
        """The first of the updates that were rewound."""
        if self.place < len(self._deltas):
            return self._deltas[self.place], self._inputs.get(self.place)
        return None

    def input_now(self) -> Snapshot | None:
        earlier = (place for place in reversed(self._inputs) if place < self.place)
        return self._inputs.get(next(earlier, -1))

    def add(self, delta: float, changed_input: Snapshot | None) -> None:
        """Going on from an earlier moment replaces what came after it."""
        deltas = self._deltas
        if self.place < len(deltas):
            self._unused = changed_input or (self._unused and self._unused.at_rest())
            if not delta:
                return
            del deltas[self.place :]
            self._inputs = {n: seen for n, seen in self._inputs.items() if n < self.place}
            changed_input, self._unused = self._unused, None
        if (delta or changed_input or not deltas) and self.place < _MOST_UPDATES:
            if changed_input:
                self._inputs[self.place] = changed_input
            deltas.append(delta)
            self.place += 1

    def split(self, delta: float) -> None:
        """Make the upcoming update two, the first of that delta."""
        place = self.place
        self._deltas[place : place + 1] = array("d", (delta, self._deltas[place] - delta))
        self._inputs = {n + (n > place): seen for n, seen in self._inputs.items()}
