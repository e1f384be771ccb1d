from stamps import Stamped

from benchmarks.peers import CROWD_EDGE, crowd_places
from sandbox import Param, Spin, cube


class Crowd(Stamped):
    count = Param(2000)
    many = Param(False)
    nested = Param(False)  # in hundreds, under spinning parents
    churn = Param(False)  # One goes and one comes in every frame.

    def setup(self) -> None:
        super().setup()
        self.camera.position = (0, 0, 6)
        places = crowd_places(self.count)
        if self.many:
            self.add_many(cube(CROWD_EDGE), places, spin=Spin())
            return
        arms = [
            self.add(spin=Spin()) if self.nested else None for _ in range(self.count // 100 + 1)
        ]
        self.nodes = [
            self.add(cube(CROWD_EDGE), place, spin=Spin(), parent=arms[n // 100])
            for n, place in enumerate(places)
        ]

    def update(self, dt: float) -> None:
        super().update(dt)
        if self.churn:
            (old := self.nodes.pop(0)).remove()
            self.nodes.append(self.add(cube(CROWD_EDGE), old.position, spin=Spin()))
