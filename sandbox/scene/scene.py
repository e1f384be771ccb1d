"""The class that a scene's author subclasses."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, Generic, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from sandbox.authored import calling_site
from sandbox.measure.spans import Label
from sandbox.quality.levels import EFFECTS_LEVEL
from sandbox.scene.param import ParamValues
from sandbox.scene.stage import Mode, Stage
from sandbox.sizes import Size
from sandbox.world.arrays import floats, rgba
from sandbox.world.color import clear_color
from sandbox.world.instances import Instances
from sandbox.world.item import Blend, Item
from sandbox.world.light import Light
from sandbox.world.meshes.mesh import Mesh
from sandbox.world.node import ONE, ZERO, Node
from sandbox.world.spin import Spin
from sandbox.world.text import Text

if TYPE_CHECKING:
    import moderngl

    from sandbox.display.input.events import InputKind
    from sandbox.display.input.state import Mouse
    from sandbox.graphics.assets import ShaderLike, TextureLike
    from sandbox.graphics.framebuffer import Framebuffer
    from sandbox.graphics.shader import Shader
    from sandbox.graphics.textures.texture import Texture
    from sandbox.quality.levels import Quality
    from sandbox.sources import PathLike
    from sandbox.timing.time_source import TimeSource
    from sandbox.world.camera import Camera

T = TypeVar("T")
ItemT = TypeVar("ItemT", bound=Item)


class _Staged(Generic[T]):
    """Reads the stage. Unlike a property, it lets a scene use the name for something else."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, scene: Scene | None, owner: type) -> T:
        return cast("T", self if scene is None else getattr(scene._stage, self._name))


class _ReadTracked(_Staged[T]):
    """Each read is recorded, since the governor needs to know what the scene depends on."""

    def __get__(self, scene: Scene | None, owner: type) -> T:
        if scene is not None:
            scene._param_values.note_read(f"self.{self._name}")
        return super().__get__(scene, owner)


class Scene:
    """Every hook is optional, and none needs `super()`."""

    background: Sequence[float] = (0.055, 0.065, 0.09)
    bloom: float = 0.7  # strength at the levels with effects; 0 for none
    ambient: Sequence[float] | None = None  # the light from all around, beside the scene's own
    antialias: bool = True  # False where there are no edges to smooth
    scalable: bool = True  # False to keep full resolution at every level
    hdr: bool = False  # True for linear colour that may exceed 1, and is tone mapped last
    feedback: bool = False  # True if it reads its picture back other than through moderngl
    controls: bool = True  # False to have all keys and the mouse, but for Esc and the F keys

    _is_stateless: bool = False  # True if its hooks are known to carry nothing between frames
    _can_undo_draw: bool = False
    # True if its `draw` follows the film's jitter, and then moves nothing.
    _takes_samples: bool = False
    _has_unsampled_buffers: bool = False
    _restarts_when_scaled: bool = False
    _lone_shader: Shader | None = None  # if its picture is one shader that keeps no state
    _stage: Stage
    _param_values: ParamValues
    ctx: _Staged[moderngl.Context] = _Staged()
    target: _Staged[moderngl.Framebuffer] = _Staged()
    size: _Staged[Size] = _ReadTracked()
    camera: _Staged[Camera] = _Staged()
    time: _Staged[TimeSource] = _Staged()
    quality: _Staged[Quality] = _ReadTracked()
    mode: _Staged[Mode] = _Staged()
    keys: _Staged[set[str]] = _Staged()
    pressed: _Staged[frozenset[str]] = _Staged()
    released: _Staged[frozenset[str]] = _Staged()
    mouse: _Staged[Mouse] = _Staged()
    rng: _Staged[np.random.Generator] = _Staged()

    @classmethod
    def _on(cls, stage: Stage) -> Self:
        """Make an instance on that stage.

        Its `__init__` is called later, as it may use the stage.
        """
        scene = object.__new__(cls)
        scene._stage = stage
        scene._param_values = stage.params
        stage.attributes = vars(scene)
        return scene

    def _undo_draw(self) -> None:
        """Go back to the state before the last `draw`.

        It is called only if `_can_undo_draw` is set.
        """

    def _draw_again(self) -> None:
        """Draw the last frame of the `_lone_shader` into the framebuffer that is bound."""

    def _input_in_use(self) -> set[InputKind]:
        kinds: set[InputKind] = set()
        if any(overrides(self, hook) for hook in ("update", "before_draw", "draw")):
            kinds.add("keys")
        if self._stage.has_read_mouse:
            kinds |= {"pointer", "buttons"}
        return kinds

    def setup(self) -> None:
        """Build the scene."""

    def fixed_update(self, dt: float) -> None:
        """Called 60 times a second of scene time, for physics."""

    def update(self, dt: float) -> None:
        """Called once a frame, or more often under `skip` pacing, with scaled seconds."""

    def before_draw(self) -> None:
        """Called when the nodes have moved and are about to be drawn: for passes of your own."""

    def draw(self) -> None:
        """Draw over the nodes with plain moderngl. `self.target` is bound, with its depth."""

    def teardown(self) -> None:
        """Called once, however the scene ends."""

    def score(self) -> float | None:
        """The scene's own benchmark score, higher being better, in place of its frame count."""
        return None

    def add(
        self,
        mesh: Mesh | None = None,
        position: ArrayLike = ZERO,
        *,
        scale: ArrayLike = ONE,
        rotation: ArrayLike = ZERO,
        spin: Spin | None = None,
        velocity: ArrayLike = ZERO,
        color: ArrayLike = ONE,
        texture: TextureLike | None = None,
        shader: ShaderLike | None = None,
        time_scale: float = ONE,
        parent: Node | None = None,
        name: str | None = None,
        clip: str | None = None,
        blend: Blend = "normal",
        casts_shadow: bool = True,
    ) -> Node:
        """Add one node. With no mesh, it only carries its children."""
        node = Node(
            mesh,
            parent or self._stage.root,
            position=position,
            scale=scale,
            rotation=rotation,
            spin=spin,
            velocity=velocity,
            color=color,
            time_scale=time_scale,
        )
        return _completed(node, self._stage, texture, shader, name, clip, blend, casts_shadow)

    def add_many(
        self,
        mesh: Mesh,
        positions: ArrayLike,
        *,
        scale: ArrayLike = 1.0,
        spin: Spin | None = None,
        velocity: ArrayLike = 0.0,
        color: ArrayLike = 1.0,
        texture: TextureLike | None = None,
        shader: ShaderLike | None = None,
        time_scale: ArrayLike = 1.0,
        parent: Node | None = None,
        name: str | None = None,
        clip: str | None = None,
        blend: Blend = "normal",
        casts_shadow: bool = True,
    ) -> Instances:
        """Add a copy of `mesh` at each position. A value is for all, an array has one for each."""
        batch = Instances(
            mesh,
            parent or self._stage.root,
            positions,
            scale=scale,
            spin=spin,
            velocity=velocity,
            color=color,
            time_scale=time_scale,
        )
        return _completed(batch, self._stage, texture, shader, name, clip, blend, casts_shadow)

    def light(
        self,
        position: ArrayLike | None = None,
        *,
        direction: ArrayLike | None = None,
        color: ArrayLike = 1.0,
        range: float | None = None,
        angle: float | None = None,
        shadow: bool = False,
        spin: Spin | None = None,
        velocity: ArrayLike = 0.0,
        parent: Node | None = None,
        name: str | None = None,
    ) -> Light:
        """A point light at `position`, a sun along `direction`, or with both a spot.

        From the first on, the scene's own lights take the place of the built-in one.
        """
        stage = self._stage
        as_node = {"color": color, "spin": spin, "velocity": velocity}
        light = Light(parent or stage.root, position, direction, range, angle, shadow, **as_node)
        stage.own_lighting().add(light)
        return _completed(light, stage, None, None, name, None, "normal", True)

    def sky(self, source: ShaderLike | TextureLike) -> Shader:
        """Draw a fragment shader or a panorama behind everything. Metal mirrors it."""
        shader = self._stage.assets.sky_shader(source)
        self._stage.own_lighting().set_sky(shader)
        return shader

    def program(
        self, path: PathLike, vertex: PathLike | None = None, *, varyings: Sequence[str] = ()
    ) -> Shader:
        """A shader with includes, reload and true error lines.

        With `varyings`, it is a vertex shader whose outputs go to a buffer: transform feedback.
        """
        assets = self._stage.assets
        if varyings:
            return assets.feedback_shader(vertex or path, varyings)
        return assets.shader(path, vertex)

    def compute(self, path: PathLike) -> Shader:
        """A compute shader, which `run(x, y, z)` dispatches. It needs OpenGL 4.3."""
        return self._stage.assets.compute_shader(path)

    def framebuffer(
        self, size: Size | None = None, dtype: str = "f1", colors: int = 1
    ) -> Framebuffer:
        """A target with the textures `color` (or `colors`) and `depth`.

        With no size, it follows `self.size`.
        """
        stage = self._stage
        made = stage.assets.framebuffer(stage.size if size is None else size, dtype, colors)
        stage.framebuffers[made] = size is None
        return made

    def draw_nodes(
        self,
        target: moderngl.Framebuffer,
        camera: Camera | None = None,
        shader: ShaderLike | None = None,
    ) -> None:
        """Clear `target` and draw the nodes there. A `shader` takes the place of each one's own."""
        stage = self._stage
        override = None if shader is None else stage.assets.shader(shader)
        clear = (0.0,) * 4 if override else clear_color(self.background, self.hdr is True)
        draw = partial(stage.draw_nodes, override, keep_depth=True)
        with stage.profiler.section(Label("section", _name_of(target, self))):
            if not (override and override.is_depth_only):
                stage.update_lighting(camera or stage.camera, self.hdr is True, self.ambient)
            stage.renderer.draw_aside(target, camera or stage.camera, clear, draw)

    def texture(self, source: TextureLike) -> Texture:
        """A writable texture, from a file, an array, "checker" or "noise".

        That of a sound, a video or an animation follows scene time. A volume's is moderngl's own.
        """
        return self._stage.assets.texture(source)

    def post(self, shader: ShaderLike, min_level: int = EFFECTS_LEVEL) -> Shader:
        """Pass the picture through `shader`, as `u_frame`, at quality `min_level` and above."""
        effect = self._stage.assets.shader(shader)
        self._stage.posts.append((effect, min_level))
        return effect

    def show(self, label: str, value: object) -> None:
        """Put a line in the HUD."""
        self._stage.shown[label] = value

    def text(
        self, string: object, position: ArrayLike, size: float = 28, color: ArrayLike = 1.0
    ) -> None:
        """Show text for this frame, centred on a point of the screen (0 to 1) or of the world.

        `size` is in pixels of a picture 720 high.
        """
        count = len(position) if isinstance(position, tuple | list) else np.size(position)
        place = floats(position, 3 if count == 3 else 2, "a text's position")
        tint = rgba(color)
        if math.isfinite(sum(place) + sum(tint) + size):
            text = Text(str(string), tuple(place), float(size), tuple(tint))
            self._stage.texts.setdefault(self._stage.hook, []).append(text)

    def timed(self, name: str) -> AbstractContextManager[None]:
        """Give a block a row in the HUD and the capture. It may nest, repeat or be in a thread."""
        return self._stage.profiler.section(Label("section", str(name)))


def overrides(scene: Scene, hook: str) -> bool:
    return getattr(type(scene), hook) is not getattr(Scene, hook)


def _name_of(target: moderngl.Framebuffer, scene: Scene) -> str:
    """A name for a target: its own, that of the scene's attribute that holds it, or the calling
    line.
    """
    if name := getattr(target, "name", None):
        return str(name)
    for name, held in vars(scene).items():
        if held is target:
            return name
    site = calling_site()
    return f"nodes ({site.place})" if site else "nodes"


def _completed(
    item: ItemT,
    stage: Stage,
    texture: TextureLike | None,
    shader: ShaderLike | None,
    name: str | None,
    clip: str | None,
    blend: Blend,
    casts_shadow: bool,
) -> ItemT:
    try:
        if clip is not None:
            item.clip = clip
        if blend != "normal":
            item.blend = blend
        if texture is not None:
            item.texture = stage.assets.texture(texture)
        if shader is not None:
            item.shader = stage.assets.shader(shader)
    except Exception:
        item.remove()  # The scene may catch the error, and add something else.
        raise
    if not casts_shadow:
        item.casts_shadow = False
    item.site = calling_site(depth=3)
    if name is not None:
        item.name = str(name)
    elif item.site:
        item.name = item.site.place
    return item
