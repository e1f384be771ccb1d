"""Dear ImGui on our input events and on moderngl."""

import ctypes
import itertools
from pathlib import Path

import moderngl
from slimgui import imgui

from sandbox.display.display import Display
from sandbox.display.input.events import Button, InputEvent, Key, Move, Typed, Wheel
from sandbox.gpu.texture_units import SCRATCH_UNIT
from sandbox.graphics.shader import built_in
from sandbox.hud.canvas import TEXT_SIZE, Area
from sandbox.hud.glyphs import load_font

_BUTTONS = {"left": 0, "right": 1, "middle": 2}
_MODIFIERS = {"control": "CTRL", "shift": "SHIFT", "alt": "ALT", "super": "SUPER"}
_KEY_NAMES = {
    "kp_enter": "KEYPAD_ENTER",
    **{n: f"{n.upper()}_ARROW" for n in ("left", "right", "up", "down")},
}
_COLORS = {
    "WINDOW_BG POPUP_BG TITLE_BG TITLE_BG_ACTIVE TITLE_BG_COLLAPSED": (0.047, 0.059, 0.086, 0.95),
    "FRAME_BG BUTTON": (0.15, 0.18, 0.25, 1.0),
    "HEADER": (0.11, 0.135, 0.19, 1.0),
    "FRAME_BG_HOVERED BUTTON_HOVERED HEADER_HOVERED": (0.21, 0.26, 0.36, 1.0),
    "FRAME_BG_ACTIVE BUTTON_ACTIVE HEADER_ACTIVE": (0.25, 0.32, 0.45, 1.0),
    "CHECK_MARK": (0.36, 0.72, 1.0, 1.0),
    "SLIDER_GRAB SLIDER_GRAB_ACTIVE": (0.2, 0.48, 0.76, 1.0),  # dark enough to read a figure on
    "PLOT_HISTOGRAM": (0.6, 0.44, 0.12, 1.0),
    "TEXT_DISABLED": (0.65, 0.69, 0.76, 1.0),
}


class Backend:
    """Owns an ImGui context and its GL objects, until `close`.

    A layout is `begin`, the widgets, then `imgui.render()`. `draw` shows the last one, any number
    of times.
    """

    def __init__(self, display: Display, font: Path | None) -> None:
        self._display = display
        self._context = imgui.create_context()
        self._io = io = imgui.get_io()
        io.ini_filename = None
        io.backend_flags |= imgui.BackendFlags.RENDERER_HAS_TEXTURES
        io.config_drag_click_to_input_text = True
        self._font_file = font.read_bytes() if font else load_font(None, TEXT_SIZE).font_bytes
        io.fonts.add_font_from_memory_ttf(self._font_file, TEXT_SIZE + 3)
        self.code_font = io.fonts.add_font_default()  # ImGui's own is monospaced.
        _set_style()
        ctx = display.ctx
        self._shader = built_in(ctx, "panel.glsl")
        # Any other unit may hold a texture or a sampler of a drawing that is under way.
        self._shader["u_atlas"] = SCRATCH_UNIT
        self._vertices = ctx.buffer(reserve=20, dynamic=True)
        self._indices = ctx.buffer(reserve=20, dynamic=True)
        content = [(self._vertices, "2f 2f 4f1", "in_position", "in_uv", "in_color")]
        self._triangles = self._shader.vertex_array(content, self._indices, imgui.INDEX_SIZE)
        self._textures: dict[int, moderngl.Texture] = {}
        self._ids = itertools.count(1)

    @property
    def area(self) -> Area:
        """The window's size, in the HUD's units."""
        width, height = self._display.size
        scale = self._display.scale
        return width / scale, height / scale

    @property
    def is_typing(self) -> bool:
        return self._io.want_text_input

    def take(self, event: InputEvent) -> None:
        io = self._io
        match event:
            case Move(_, (across, up)):
                io.add_mouse_pos_event(across * self.area[0], (1 - up) * self.area[1])
            case Button(_, name, down) if name in _BUTTONS:
                io.add_mouse_button_event(_BUTTONS[name], down)
            case Wheel(_, notches):
                io.add_mouse_wheel_event(0, notches)
            case Typed(_, character):
                io.add_input_character(ord(character))
            case Key(_, name, action):
                if key := _imgui_key(name):
                    io.add_key_event(key, action != "release")

    def let_go(self) -> None:
        self._io.add_focus_event(False)
        self._io.add_focus_event(True)

    def begin(self, seconds: float) -> None:
        imgui.set_current_context(self._context)
        self._io.display_size = self.area
        self._io.delta_time = max(seconds, 1e-4)
        self._io.display_framebuffer_scale = (self._display.scale,) * 2
        imgui.new_frame()  # type: ignore[no-untyped-call]

    def draw(self) -> None:
        """Draw what was laid out since `begin`, once `imgui.render()` has ended that."""
        data = imgui.get_draw_data()
        screen = self._display.screen
        scale = self._display.scale
        for texture in data.textures or ():
            self._follow(texture)
        self._display.ctx.enable_only(moderngl.BLEND)
        self._shader["u_area"] = self.area
        for commands in data.commands_lists:
            vertex_bytes = commands.vtx_buffer_size * imgui.VERTEX_SIZE
            index_bytes = commands.idx_buffer_size * imgui.INDEX_SIZE
            _fill(self._vertices, commands.vtx_buffer_data, vertex_bytes)
            _fill(self._indices, commands.idx_buffer_data, index_bytes)
            for command in commands.commands:
                left, top, right, bottom = (max(0, round(n * scale)) for n in command.clip_rect)
                if right > left and bottom > top and command.elem_count:
                    y = self._display.size[1] - bottom  # ImGui counts from the top.
                    screen.scissor = left, y, right - left, bottom - top
                    self._textures[command.tex_ref.get_tex_id()].use(SCRATCH_UNIT)
                    self._triangles.render(
                        moderngl.TRIANGLES, command.elem_count, command.idx_offset
                    )
        screen.scissor = None  # type: ignore[assignment]

    def close(self) -> None:
        imgui.destroy_context(self._context)

    def _follow(self, texture: imgui.TextureData) -> None:
        """Make or free a texture as ImGui asks. It draws glyphs as they are first needed."""
        status = texture.status
        known = imgui.TextureStatus
        if status in (known.WANT_CREATE, known.WANT_UPDATES):
            number = texture.get_tex_id() or next(self._ids)
            texture.set_tex_id(number)
            size = (texture.width, texture.height)
            pixels = texture.get_pixels().tobytes()
            self._textures[number] = self._display.ctx.texture(size, 4, pixels)
            texture.set_status(known.OK)
        elif status == known.WANT_DESTROY and texture.unused_frames:
            self._textures.pop(texture.get_tex_id(), None)
            texture.set_tex_id(0)
            texture.set_status(known.DESTROYED)


def _imgui_key(name: str) -> imgui.Key | None:
    """The left and the right one of a modifier are the same key."""
    modifier = _MODIFIERS.get(name.partition("_")[2])
    if modifier:
        return getattr(imgui.Key, f"MOD_{modifier}", None)
    return getattr(imgui.Key, f"KEY_{_KEY_NAMES.get(name, name.upper())}", None)


def _fill(buffer: moderngl.Buffer, address: int, size: int) -> None:
    buffer.orphan(size or 1)
    buffer.write(ctypes.string_at(address, size))


def _set_style() -> None:
    style = imgui.get_style()
    style.window_border_size = 0
    style.window_rounding = 0
    style.frame_rounding = 2
    style.frame_padding = (6, 2)
    style.item_spacing = (5, 4)
    style.window_padding = (10, 8)
    for names, color in _COLORS.items():
        for name in names.split():
            style.colors[getattr(imgui.Col, name)] = color
