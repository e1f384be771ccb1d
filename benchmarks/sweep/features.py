"""A scene for each feature. It does that thing `count` times a frame."""

import tempfile
import wave

import numpy as np

from benchmarks.sweep.models import animal, tetrahedron
from sandbox import Node, Param, Scene, Spin, cube, plane


class Feature(Scene):
    count = Param(1)

    def places(self) -> np.ndarray:
        return self.rng.uniform(-1.5, 1.5, (self.count, 3))

    def cubes(self, **options: object) -> list[Node]:
        return [self.add(cube(0.04), place, **options) for place in self.places()]  # type: ignore[arg-type]


class Alike(Feature):
    def setup(self) -> None:
        self.nodes = self.cubes(spin=Spin())


class Many(Feature):
    def setup(self) -> None:
        self.add_many(cube(0.04), self.places(), spin=Spin())


class OwnUniforms(Feature):
    def setup(self) -> None:
        for number, node in enumerate(self.cubes(spin=Spin(), shader="tinted.frag")):
            node.uniforms["tint"] = number / self.count


class OwnMeshes(Feature):
    def setup(self) -> None:
        for number, place in enumerate(self.places()):
            self.add(tetrahedron(number), place, spin=Spin())


class OwnBoth(Feature):
    """Each has a mesh and a uniform of its own."""

    def setup(self) -> None:
        for number, place in enumerate(self.places()):
            node = self.add(tetrahedron(number), place, spin=Spin(), shader="tinted.frag")
            node.uniforms["tint"] = number / self.count


class ChangingUniforms(Feature):
    def setup(self) -> None:
        self.nodes = self.cubes(spin=Spin(), shader="tinted.frag")

    def update(self, dt: float) -> None:
        for node in self.nodes:
            node.uniforms["tint"] = self.time.elapsed % 1


class Uploads(Feature):
    """The scene's own moderngl calls, each of which the counters see."""

    def setup(self) -> None:
        self.buffer = self.ctx.buffer(reserve=64)

    def update(self, dt: float) -> None:
        for _ in range(self.count):
            self.buffer.write(bytes(64))


class Translucent(Feature):
    def setup(self) -> None:
        self.cubes(spin=Spin(), color=(1, 1, 1, 0.5))


class Lit(Alike):
    def setup(self) -> None:
        super().setup()
        self.light(direction=(1, -2, 1), shadow=True)
        for number in range(7):
            self.light((number - 3, 1, 0))


class Colors(Alike):
    def update(self, dt: float) -> None:
        for node in self.nodes:
            node.color = (dt, 0.5, 0.2)


class Positions(Alike):
    def update(self, dt: float) -> None:
        for node in self.nodes:
            node.position = (dt, 0.5, 0.2)


class Rotations(Alike):
    def update(self, dt: float) -> None:
        for node in self.nodes:
            node.rotation = (dt, 20.0, 30.0)


class Matrices(Alike):
    def update(self, dt: float) -> None:
        self.matrices = [node.matrix for node in self.nodes]


class Bodies(Alike):
    def fixed_update(self, dt: float) -> None:
        for node in self.nodes:
            node.position[1] += 0.01 * dt


class Adding(Alike):
    def update(self, dt: float) -> None:
        for node in self.nodes:
            node.remove()
        self.nodes = self.cubes()


class Chain(Feature):
    def update(self, dt: float) -> None:
        first = link = self.add()
        for _ in range(self.count):
            link = self.add(position=(0.001, 0, 0), parent=link)
            self.end = link.matrix
        first.remove()


class Animated(Feature):
    def setup(self) -> None:
        model = animal()
        for place in self.places():
            self.add(model, place, clip="walk").clip_time = self.rng.random()


class Labels(Feature):
    def setup(self) -> None:
        self.points = self.rng.random((self.count, 2)).tolist()

    def update(self, dt: float) -> None:
        for number, point in enumerate(self.points):
            self.text(f"{number + self.time.elapsed:.3f}", point)


class ChangingMesh(Feature):
    def setup(self) -> None:
        self.mesh = plane(2, round(self.count**0.5))
        self.rest = self.mesh.positions.copy()
        self.add(self.mesh)

    def update(self, dt: float) -> None:
        self.mesh.positions = self.rest + self.time.elapsed % 0.1


class ChangingTexture(Feature):
    def setup(self) -> None:
        side = round(self.count**0.5)
        self.pixels = self.rng.integers(255, size=(side, side, 3), dtype="u1")
        self.image = self.texture(self.pixels)
        self.add(cube(), texture=self.image)

    def update(self, dt: float) -> None:
        self.image.write(self.pixels)


class Draws(Feature):
    def setup(self) -> None:
        self.shader = self.program("tinted.frag")

    def draw(self) -> None:
        for number in range(self.count):
            self.shader["tint"] = number / self.count
            self.shader.draw()


class Passes(Feature):
    def setup(self) -> None:
        self.add(cube())
        self.targets = [self.framebuffer() for _ in range(self.count)]

    def before_draw(self) -> None:
        for target in self.targets:
            self.draw_nodes(target)


class Effects(Feature):
    def setup(self) -> None:
        for _ in range(self.count):
            self.post("copied.frag", min_level=0)


class Sections(Feature):
    def update(self, dt: float) -> None:
        for _ in range(self.count):
            with self.timed("section"):
                pass


class Clear(Feature):
    """Translucent, each with a mesh of its own."""

    def setup(self) -> None:
        for number, place in enumerate(self.places()):
            self.add(tetrahedron(number), place, spin=Spin(), color=(1, 1, 1, 0.5))


class Sparks(Feature):
    def setup(self) -> None:
        self.sky(self.rng.random((64, 128, 3)))
        self.add_many(cube(0.04), self.places(), blend="add")


class Blinking(Alike):
    def update(self, dt: float) -> None:
        for node in self.nodes[::2]:
            node.visible = not node.visible


class Shadertoy(Draws):
    def setup(self) -> None:
        self.shader = self.program("toy.glsl")


class Sounds(Feature):
    def setup(self) -> None:
        self.folder = tempfile.TemporaryDirectory()
        for number in range(self.count):
            path = f"{self.folder.name}/{number}.wav"
            with wave.open(path, "wb") as file:
                file.setparams((1, 2, 44100, 0, "NONE", ""))
                file.writeframes(self.rng.bytes(88200))
            self.texture(path)

    def teardown(self) -> None:
        self.folder.cleanup()
