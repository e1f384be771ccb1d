"""Point lights, suns and spots. They are nodes, so they move, spin and hang from others."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from sandbox.world.arrays import ArrayField, shaped
from sandbox.world.node import Node

Kind = Literal["point", "sun", "spot"]

USUAL_RANGE = 10.0
_USUAL_ANGLE = 60.0
_WIDEST_ANGLE = 170.0
_DOWN = (0.0, -1.0, 0.0)
_FROM_BUILT_IN_SUN = (-0.44, -0.72, -0.54)


class Light(Node):
    """With no position it is a sun. With one, it is a spot if it has a direction or an angle.

    `direction` is the way that the light travels, in the node's own space. `angle` is the whole
    width of a spot's cone, in degrees. A point light or a spot fades to nothing at `range`. A sun's
    `range` is how far from the camera its shadows reach; None chooses that.
    """

    direction = ArrayField()

    def __init__(
        self,
        parent: Node,
        position: ArrayLike | None,
        direction: ArrayLike | None,
        range: float | None,
        angle: float | None,
        shadow: bool,
        **as_node: Any,
    ) -> None:
        self._is_sun = position is None and angle is None
        usual_direction = _FROM_BUILT_IN_SUN if self._is_sun else _DOWN
        self.direction = shaped(
            usual_direction if direction is None else direction, (3,), "direction"
        )
        if not np.any(self.direction):
            raise ValueError("a light's direction cannot be (0, 0, 0)")
        if angle is None and direction is not None and not self._is_sun:
            angle = _USUAL_ANGLE
        self._shadow = False
        self.angle = angle
        self.range = range
        self.shadow = shadow
        super().__init__(None, parent, position=0.0 if position is None else position, **as_node)

    @property
    def kind(self) -> Kind:
        if self._is_sun:
            return "sun"
        return "point" if self._cone is None else "spot"

    @property  # type: ignore[override]
    def angle(self) -> float | None:
        return self._cone

    @angle.setter
    def angle(self, degrees: float | None) -> None:
        if degrees is not None and self._is_sun:
            raise ValueError("a sun has no angle; give the light a position to make it a spot")
        if degrees is not None and not 0 < degrees <= _WIDEST_ANGLE:
            raise ValueError(
                f"a spot's angle is over 0 and up to {_WIDEST_ANGLE:g} degrees, not {degrees}"
            )
        self._cone = None if degrees is None else float(degrees)

    @property
    def range(self) -> float | None:
        return self._range

    @range.setter
    def range(self, distance: float | None) -> None:
        if distance is None:
            self._range = None if self._is_sun else USUAL_RANGE
        elif distance >= 0:
            self._range = float(distance)
        else:
            raise ValueError(f"a light's range is 0 or more, not {distance}")

    @property
    def shadow(self) -> bool:
        return self._shadow and self.kind != "point"

    @shadow.setter
    def shadow(self, is_on: bool) -> None:
        if is_on and self.kind == "point":
            raise ValueError("only a sun or a spot casts shadows; give this light a direction")
        self._shadow = bool(is_on)
