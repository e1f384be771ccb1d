"""The gallery's reference pictures. To draw new ones: python -m tests.gallery NAME..."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from sandbox import bundled
from tests.support import rendered

FOLDER = Path(__file__).parent / "references"
GALLERY = sorted(path.stem for path in bundled.SCENES.glob("*.*"))
LEVELS = ("ultra", "low")  # Between them, they use every built-in pass.
AT = 1.3


def drawn(name, quality, at=AT):
    return rendered(name, at, (192, 108), quality)


def reference(name, quality):
    return FOLDER / f"{name}-{quality}.png"


def alike(picture, other):
    """Leaves room for drivers, which round differently and disagree about a few edge pixels."""
    change = abs(picture - other).max(axis=2)
    return change.mean() < 0.5 and (change > 24).mean() < 0.002


if __name__ == "__main__":
    for name in sys.argv[1:]:
        for quality in LEVELS:
            picture = Image.fromarray(drawn(name, quality).astype(np.uint8))
            picture.save(reference(name, quality), optimize=True)
