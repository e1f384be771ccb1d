"""The sweep's work in plain moderngl and PyGLM. Each function prepares it, and gives a frame."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import moderngl
import numpy as np
from pyglm import glm

from benchmarks.sweep.models import animal, tetrahedron
from sandbox import Mesh, cube, plane

Frame = Callable[[], object]
SIZE = (64, 64)


class Plain:
    """One context, with a target of the sweep's size."""

    def __init__(self, ctx: moderngl.Context, count: int) -> None:
        self.ctx = ctx
        self.count = count
        self.places = np.random.default_rng(0).uniform(-1.5, 1.5, (count, 3)).astype("f4")
        self.target = self._new_target()
        self.program = self._new_program("")
        self.target.use()
        ctx.enable_only(moderngl.DEPTH_TEST | moderngl.CULL_FACE)

    def instances(self) -> Frame:
        return self._instanced(cube(0.04))

    def sorted_instances(self) -> Frame:
        self.ctx.enable(moderngl.BLEND)
        draw = self.instances()

        def frame() -> None:
            self.places = self.places[np.argsort(self.places[:, 2])]
            draw()

        return frame

    def shadowed_instances(self) -> Frame:
        draw = self.instances()
        shadows = self.ctx.framebuffer(depth_attachment=self.ctx.depth_texture((1024, 1024)))

        def frame() -> None:
            shadows.use()
            shadows.clear()
            draw()
            self.target.use()
            draw()

        return frame

    def own_uniforms(self) -> Frame:
        return self._one_by_one([self._vertex_array(cube(0.04))] * self.count, is_tinted=True)

    def own_meshes(self) -> Frame:
        return self._one_by_one([self._vertex_array(tetrahedron(n)) for n in range(self.count)])

    def uploads(self) -> Frame:
        buffer = self.ctx.buffer(reserve=64)

        def frame() -> None:
            for _ in range(self.count):
                buffer.write(bytes(64))

        return frame

    def standing(self) -> Frame:
        """With no pose, which plain moderngl does not have."""
        return self._one_by_one([self._vertex_array(animal())] * self.count)

    def assigned(self) -> Frame:
        draw = self.instances()

        def frame() -> None:
            for number in range(self.count):
                self.places[number] = (0.1, 0.5, 0.2)
            draw()

        return frame

    def matrices(self) -> Frame:
        draw = self.instances()
        places = [glm.vec3(*place) for place in self.places]
        up = glm.vec3(0, 1, 0)
        return lambda: ([glm.rotate(glm.translate(place), 0.3, up) for place in places], draw())

    def chain(self) -> Frame:
        def frame() -> None:
            end = glm.mat4()
            for _ in range(self.count):
                end = end * glm.translate(glm.vec3(0.001, 0, 0))

        return frame

    def changing_mesh(self) -> Frame:
        mesh = plane(2, round(self.count**0.5))
        rest = (mesh.positions[:, [0, 2, 1]] * (1, -1, 1)).copy("C")  # to face the viewer
        corners = self.ctx.buffer(rest.astype("f4"))
        indices = self.ctx.buffer(mesh.indices)
        triangles = self.ctx.vertex_array(self.program, [(corners, "3f", "corner")], indices)

        def frame() -> None:
            corners.write((rest + 0.01).astype("f4"))
            triangles.render()

        return frame

    def changing_texture(self) -> Frame:
        side = round(self.count**0.5)
        pixels = np.zeros((side, side, 3), "u1")
        image = self.ctx.texture((side, side), 3)
        self.program = self._new_program("#define TEXTURED\n")
        box = self._vertex_array(cube())
        image.use()

        def frame() -> None:
            image.write(pixels)
            box.render()

        return frame

    def draws(self) -> Frame:
        return self._one_by_one([self._cover()] * self.count, is_tinted=True)

    def passes(self) -> Frame:
        box = self._vertex_array(cube())
        targets = [*(self._new_target() for _ in range(self.count)), self.target]

        def frame() -> None:
            for target in targets:
                target.use()
                target.clear()
                box.render()

        return frame

    def effects(self) -> Frame:
        self.ctx.disable(moderngl.DEPTH_TEST)
        self.program = self._new_program("#define TEXTURED\n")
        cover = self._cover()
        pair = self._new_target(), self.target

        def frame() -> None:
            for number in range(self.count):
                pair[number % 2].use()
                pair[1 - number % 2].color_attachments[0].use()  # type: ignore[union-attr]
                cover.render()

        return frame

    def spectra(self) -> Frame:
        samples = np.random.default_rng(0).random(2048)
        image = self.ctx.texture((512, 2), 1)

        def frame() -> None:
            for _ in range(self.count):
                image.write(np.log(abs(np.fft.rfft(samples)[:1024])).astype("u1"))

        return frame

    def sections(self) -> Frame:
        """Right on any driver: the GPU is waited for at each end."""
        finish = self.ctx.finish
        return lambda: [(finish(), time.perf_counter()) for _ in range(2 * self.count)]

    def _new_target(self) -> moderngl.Framebuffer:
        return self.ctx.framebuffer(self.ctx.texture(SIZE, 4), self.ctx.depth_texture(SIZE))

    def _new_program(self, defines: str) -> Any:
        source = Path(__file__).with_suffix(".glsl").read_text()
        head = f"#version 330\n{defines}"
        program: Any = self.ctx.program(f"{head}#define VERTEX_SHADER\n{source}", head + source)
        program["model"].write(glm.mat4())
        return program

    def _vertex_array(self, mesh: Mesh, *more: tuple[object, ...]) -> moderngl.VertexArray:
        content = [(self.ctx.buffer(mesh.positions.astype("f4")), "3f", "corner"), *more]
        return self.ctx.vertex_array(self.program, content, self.ctx.buffer(mesh.indices))

    def _cover(self) -> moderngl.VertexArray:
        self.places[:] = 0
        self.ctx.disable(moderngl.DEPTH_TEST)
        return self._vertex_array(Mesh([(-9, -3, 0), (9, -3, 0), (0, 9, 0)]))

    def _instanced(self, mesh: Mesh) -> Frame:
        offsets = self.ctx.buffer(self.places)
        copies = self._vertex_array(mesh, (offsets, "3f/i", "offset"))

        def frame() -> None:
            offsets.write(self.places)
            copies.render(instances=self.count)

        return frame

    def _one_by_one(
        self, vertex_arrays: list[moderngl.VertexArray], is_tinted: bool = False
    ) -> Frame:
        shades = np.linspace(0, 1, self.count).tolist()
        places = [glm.translate(glm.vec3(*place)) for place in self.places]
        up = glm.vec3(0, 1, 0)
        model = self.program["model"]
        tint = self.program["tint"]

        def frame() -> None:
            for place, shade, vertex_array in zip(places, shades, vertex_arrays, strict=True):
                model.write(glm.rotate(place, 0.001, up))
                if is_tinted:
                    tint.value = shade
                vertex_array.render()

        return frame
