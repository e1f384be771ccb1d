"""The capture file's columns, and how text is kept inert inside it. See docs/measuring.md."""

import re

VERSION = 2
COUNTERS = "draws", "vertices", "uploaded_bytes", "gpu_objects", "gpu_memory_mb"
COLUMNS = (
    *("frame", "time_s", "frame_ms", "cpu_ms", "gpu_ms", "wait_ms", "scene_time_s", "quality"),
    *("vsync", "updates", "width", "height", "fps_cap", "events", "sections"),
    *("hidden_ms", "animation_error_ms", "cause", "cause_ms", "input_lag_ms", "scale"),
    *COUNTERS,
)

# Percent-encoded: what would end a cell or a line, start a comment, or start a formula.
_IN_EVENT = re.compile(r'[%#|,;"\x00-\x1f\x7f-\x9f\u2028\u2029]|^[=+\-@ ]')
_IN_SECTION = re.compile(f"{_IN_EVENT.pattern}|[=/]")
_IN_HEADER = re.compile(r'[%"\x00-\x1f\x7f-\x9f\u2028\u2029]|[,;](?= *[=+\-@])|^[=+\-@]')


def _encoded(found: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in found[0].encode())


def inert_event(text: str) -> str:
    return _IN_EVENT.sub(_encoded, text.replace(", ", " "))


def inert_section(name: str) -> str:
    return _IN_SECTION.sub(_encoded, name)


def inert_header(text: str) -> str:
    return _IN_HEADER.sub(_encoded, text)
