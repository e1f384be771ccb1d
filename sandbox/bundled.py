"""Where the bundled scenes and shaders are: inside a wheel, or at the top of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_ROOT = PACKAGE / "_bundled" if (PACKAGE / "_bundled").is_dir() else PACKAGE.parent
SCENES = _ROOT / "scenes"
SHADERS = _ROOT / "shaders"
BUILT_IN = SHADERS / "sandbox"  # the shaders that the sandbox itself uses


def is_shader(path: Path) -> bool:
    return path.is_relative_to(SHADERS)
