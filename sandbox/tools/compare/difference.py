"""How the pictures of two sides differ, in figures and as a picture."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sandbox.measure.analysis.flip import flip_errors, perceived
from sandbox.measure.heat import SCALE_HEIGHT, colored, scale_picture


class PictureDifference:
    """Keeps the greatest of each figure, over the pairs of pictures that it has been given."""

    def __init__(self, a: np.ndarray, b: np.ndarray) -> None:
        self.count = 0
        self.changed_pixels: float | None = 0.0  # as a share; None if the sizes differ
        self.largest_change: int | None = 0  # of 255
        self.pictures = a, b  # the pair that differs most
        self._total = 0
        self.add(a, b)

    def add(self, a: np.ndarray, b: np.ndarray) -> None:
        self.count += 1
        if a.shape != b.shape:
            self.changed_pixels = self.largest_change = None
            self.pictures = a, b
            return
        change = abs(a.astype("i2") - b).max(axis=2)
        self.changed_pixels = max(self.changed_pixels or 0.0, float((change > 0).mean()))
        self.largest_change = max(self.largest_change or 0, int(change.max()))
        if change.sum() > self._total:
            self._total = change.sum()
            self.pictures = a, b


def difference_picture(a: np.ndarray, b: np.ndarray) -> tuple[Image.Image, float]:
    """Return A, B and their FLIP error side by side, and the mean of that error.

    B is stretched to the size of A, as a window would show it.
    """
    first = Image.fromarray(a).convert("RGB")
    second = Image.fromarray(b).convert("RGB").resize(first.size, Image.Resampling.BILINEAR)
    errors = flip_errors(perceived(np.asarray(first)), perceived(np.asarray(second)))
    mean = float(errors.mean())
    width, height = first.size
    sheet = Image.new("RGB", (3 * width, height + SCALE_HEIGHT), (12, 15, 22))
    for place, picture in enumerate((first, second, Image.fromarray(colored(errors, 1.0)))):
        sheet.paste(picture, (place * width, 0))
    for place, name in enumerate("AB"):
        middle = (place + 0.5) * width, height + SCALE_HEIGHT / 2
        ImageDraw.Draw(sheet).text(middle, name, "white", ImageFont.load_default(18), anchor="mm")
    sheet.paste(scale_picture(f"FLIP error, mean {mean:.3f}", "1", width), (2 * width, height))
    return sheet, mean
