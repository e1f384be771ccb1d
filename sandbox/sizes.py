"""Sizes, places and ranges, as plain tuples."""

from sandbox.errors import InputError

Size = tuple[int, int]  # a width and a height, in pixels
Offset = tuple[float, float]  # to the right and up, in pixels
Interval = tuple[float, float]  # its lower end, and its upper
Rectangle = tuple[int, int, int, int]  # left, bottom, width and height, as OpenGL gives them


def parse_size(text: str) -> Size:
    try:
        width, height = map(int, text.lower().split("x"))
    except ValueError:
        raise InputError(f"a size looks like 1280x720, not {text!r}") from None
    return width, height


def format_size(size: Size) -> str:
    return f"{size[0]}x{size[1]}"
