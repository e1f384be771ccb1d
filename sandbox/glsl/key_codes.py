"""Keys as a browser numbers them, which is how Shadertoy's keyboard texture has them."""

import string

_NAMED = {
    "backspace": 8,
    "tab": 9,
    "enter": 13,
    "pause": 19,
    "caps_lock": 20,
    "escape": 27,
    "space": 32,
    "page_up": 33,
    "page_down": 34,
    "end": 35,
    "home": 36,
    "insert": 45,
    "left": 37,
    "up": 38,
    "right": 39,
    "down": 40,
    "delete": 46,
    "kp_enter": 13,
    "kp_multiply": 106,
    "kp_add": 107,
    "kp_subtract": 109,
    "kp_decimal": 110,
    "kp_divide": 111,
}
KEY_CODES = {
    **_NAMED,
    **{key: ord(key.upper()) for key in string.ascii_lowercase + string.digits},
    **{f"kp_{n}": 96 + n for n in range(10)},
    **{f"f{n}": 111 + n for n in range(1, 13)},
    **{
        f"{side}_{key}": 16 + n
        for side in ("left", "right")
        for n, key in enumerate(("shift", "control", "alt"))
    },
    **dict(zip(";=,-./`[\\]'", (*range(186, 193), *range(219, 223)), strict=True)),
}

_CONSTANTS = {
    **{
        name.title().replace("_", ""): code for name, code in KEY_CODES.items() if name[0].isalnum()
    },
    **{f"{name.title()}Arrow": _NAMED[name] for name in ("left", "up", "right", "down")},
    **{f"Numpad{n}": 96 + n for n in range(10)},
    "Shift": 16,
    "Ctrl": 17,
    "Alt": 18,
    "Caps": 20,
}
# What `#iKeyboard` gives in VS Code's extension.
KEYBOARD_FUNCTIONS = [
    "uniform sampler2D iKeyboard;",
    *(f"const int Key_{name} = {code};" for name, code in _CONSTANTS.items()),
    *(
        f"bool isKey{state}(int k) {{ return texelFetch(iKeyboard, ivec2(k, {row}), 0).x > 0.5; }}"
        for row, state in enumerate(("Down", "Pressed", "Toggled", "Released"))
    ),
]
