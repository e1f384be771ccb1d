"""Names that no key has."""

from collections.abc import Set

from sandbox.display.input.names import Names
from sandbox.hints import probably_meant, warn_once

# Every other key is named by the one small letter, digit or sign that is printed on it.
KEY_NAMES = (
    *("space", "enter", "tab", "backspace", "escape", "insert", "delete", "menu", "pause"),
    *("left", "right", "up", "down", "page_up", "page_down", "home", "end"),
    *("caps_lock", "scroll_lock", "num_lock", "print_screen", "world_1", "world_2", "unknown"),
    *(
        f"{side}_{key}"
        for side in ("left", "right")
        for key in ("shift", "control", "alt", "super")
    ),
    *(f"f{number}" for number in range(1, 26)),
    *(f"kp_{digit}" for digit in range(10)),
    *(
        f"kp_{key}"
        for key in ("decimal", "divide", "multiply", "subtract", "add", "enter", "equal")
    ),
)
_HABITS = {
    **dict.fromkeys(("spacebar", ""), "space"),
    **dict.fromkeys(("shift", "lshift", "shiftl"), "left_shift"),
    **dict.fromkeys(("ctrl", "control", "lctrl", "leftctrl"), "left_control"),
    **{f"{way}arrow": way for way in ("left", "right", "up", "down")},
    **{f"arrow{way}": way for way in ("left", "right", "up", "down")},
    "alt": "left_alt",
    "cmd": "left_super",
    "esc": "escape",
    "return": "enter",
    "del": "delete",
}
_SIGNS = {"comma": ",", "period": ".", "minus": "-", "equal": "=", "slash": "/", "plus": "+"}
_GLFW_CODES = (
    "escape",
    "enter",
    "tab",
    "backspace",
    "insert",
    "delete",
    "right",
    "left",
    "down",
    "up",
)
_FIRST_GLFW_CODE = 256


def why_no_key(name: object) -> str | None:
    """A warning that no key has that name, or None if one has."""
    if isinstance(name, str) and _is_key(name):
        return None
    meant = _meant(name)
    advice = f"did you mean {meant!r}?" if meant else 'a key is a name such as "w" or "space"'
    return f"no key is called {name!r}; {advice}"


def _is_key(name: str) -> bool:
    is_one_sign = len(name) == 1 and name == name.lower() and name.isprintable() and name != " "
    return is_one_sign or name in KEY_NAMES


def _meant(name: object) -> str | None:
    if isinstance(name, int):
        if name in range(10):
            return str(name)
        if name - _FIRST_GLFW_CODE in range(len(_GLFW_CODES)):
            return _GLFW_CODES[name - _FIRST_GLFW_CODE]
        if name not in range(32, 127):  # printable ASCII
            return None
        name = chr(name)
    small = str(name).lower().removeprefix("key_").removeprefix("k_")
    if _is_key(small):
        return small
    return _SIGNS.get(small) or probably_meant(small, KEY_NAMES, _HABITS)


class CheckedKeys(Names):
    """Stands for a set of keys during one update, and names each wrong key that is looked up.

    A scene that keeps it still gets true answers.
    """

    def __init__(self, keys: Set[str] = frozenset()) -> None:
        super().__init__(keys)
        self._keys = keys

    def __contains__(self, name: object) -> bool:
        if why := why_no_key(name):
            warn_once(why)
        return name in self._keys
