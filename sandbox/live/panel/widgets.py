"""A widget for each kind of parameter."""

import math
from collections.abc import Sequence
from typing import Any

from slimgui import imgui

from sandbox.scene.param import Param, Value, format_value
from sandbox.sizes import Interval

LABEL_WIDTH = 104
# The same two as in inspect.frag.
NAN_COLOR = (1.0, 0.3, 1.0, 1.0)
INFINITY_COLOR = (0.0, 1.0, 1.0, 1.0)
FIGURE_WIDTH = 98  # the room for `figure_beside`
_BOX_WIDTH = 62
_RESET_WIDTH = 44
_MOST_INT = 2**30  # ImGui's sliders take half the range of an int.
_COLOR_FLAGS = imgui.ColorEditFlags.FLOAT | imgui.ColorEditFlags.ALPHA_BAR


def label(text: str, width_left: float = 0) -> None:
    """Starts a row. The next widget fills it, but for `width_left`."""
    imgui.align_text_to_frame_padding()
    shown = _shortened(text, LABEL_WIDTH - 14)
    imgui.text_disabled(shown)
    if shown != text and imgui.is_item_hovered():
        imgui.set_tooltip(text)
    imgui.same_line(LABEL_WIDTH)
    imgui.set_next_item_width(-max(width_left, 0.01))


def _shortened(text: str, width: float) -> str:
    """The middle goes, since names often differ only at an end."""
    shown = text
    half = min(len(text) // 2, 12)
    while imgui.calc_text_size(shown)[0] > width and half > 1:
        half -= 1
        shown = f"{text[: half + 1]}..{text[-half:]}"
    return shown


def figure_beside(words: str) -> None:
    """End a slider's row with its figure, which the handle would hide if it were on the slider."""
    imgui.same_line()
    imgui.text(words)


def choice(name: str, names: Sequence[str], current: str) -> str | None:
    """A row with a list. Returns a new choice."""
    label(name)
    now = names.index(current) if current in names else -1
    changed, place = imgui.combo(f"##{name}", now, names)
    return names[place] if changed else None


def range_row(shown: Interval) -> tuple[Interval, bool]:
    """A row for the values shown as black and as white. Also returns whether to fit them."""
    label("range", 34)
    speed = abs(shown[1] - shown[0]) / 200 or 0.01
    _, shown = imgui.drag_float2("##range", shown, speed, format="%.4g")
    imgui.same_line()
    return shown, imgui.button("fit")


def param_row(param: Param[Any], value: Value, is_set: bool) -> tuple[bool, object]:
    """Whether the user has changed it, and to what: a value, text to parse, or None to reset it."""
    imgui.push_id(param.name)
    right = imgui.get_cursor_pos()[0] + imgui.get_content_region_avail()[0]  # less any scrollbar
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    has_range = math.isfinite(param.high - param.low)
    if is_number and has_range and not param.choices:
        label(param.name, _RESET_WIDTH + _BOX_WIDTH + 5)
        changed, new = _slider(param, value)
        imgui.same_line()
        imgui.set_next_item_width(_BOX_WIDTH)
        typed, text = typed_text("##typed", format_value(value))
        if typed:
            changed = True
            new = text
    else:
        label(param.name, _RESET_WIDTH)
        changed, new = _field(param, value)
    if is_set:
        imgui.same_line(right - _RESET_WIDTH + 4)
        if imgui.button("reset"):
            changed = True
            new = None
    imgui.pop_id()
    return changed, new


def typed_text(name: str, text: str) -> tuple[bool, str]:
    """A text field. Its first result is True once the typing is over."""
    _, typed = imgui.input_text(name, text, imgui.InputTextFlags.AUTO_SELECT_ALL)
    return imgui.is_item_deactivated_after_edit() and typed != text, typed


def _slider(param: Param[Any], value: Any) -> tuple[bool, object]:
    flags = imgui.SliderFlags.NO_INPUT | imgui.SliderFlags.NO_ROUND_TO_FORMAT
    flags |= imgui.SliderFlags.LOGARITHMIC if param.log else imgui.SliderFlags.NONE
    # ImGui takes the least step of a logarithmic slider from its format, shown or not.
    changed, moved = imgui.slider_float("##slider", value, param.low, param.high, "##%.12f", flags)
    return changed, _rounded(param, moved)


def _field(param: Param[Any], value: Any) -> tuple[bool, object]:
    if param.choices:
        names = [format_value(option) for option in param.choices]
        now = param.choices.index(value) if value in param.choices else -1
        changed, place = imgui.combo("##choice", now, names)
        return changed, param.choices[place]
    if isinstance(value, bool):
        return imgui.checkbox("##switch", value)
    if isinstance(value, str):
        return typed_text("##typed", value)
    if not isinstance(value, tuple):
        changed, moved = _dragged(value)
        return changed, _rounded(param, moved)
    if param.color:
        flags = _COLOR_FLAGS
        if param.high > 1:
            flags |= imgui.ColorEditFlags.HDR
        changed, moved = getattr(imgui, f"color_edit{len(value)}")("##color", value, flags)
    else:
        speed = 0.005 * max(0.2, *map(abs, value))
        drag = getattr(imgui, f"drag_float{len(value)}")
        changed, moved = drag("##vector", value, speed, format="%.4g")
    return changed, tuple(_rounded(param, number) for number in moved)


def _dragged(value: float) -> tuple[bool, float]:
    """With no range there is no slider: drag it, or click and type."""
    speed = max(0.005 * abs(value), 0.1 if isinstance(value, int) else 1e-4)
    if isinstance(value, int) and abs(value) < _MOST_INT:
        return imgui.drag_int("##number", value, speed)
    return imgui.drag_float("##number", value, speed, format="%.6g")


def _rounded(param: Param[Any], number: float) -> float:
    """Round a number and keep it in range. ImGui works in floats, whose last digits are noise."""
    if not math.isfinite(number):
        return number
    number = round(number) if isinstance(param.default, int) else float(f"{number:.6g}")
    inside = min(param.high, max(param.low, number))
    return int(inside) if isinstance(param.default, int) else inside
