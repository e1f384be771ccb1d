"""Where the bundled scenes and shaders are: inside a wheel, or at the top of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_ROOT = PACKAGE / "_bundled" if (PACKAGE / "_bundled").is_dir() else PACKAGE.parent
SCENES = _ROOT / "scenes"
SHADERS = _ROOT / "shaders"
