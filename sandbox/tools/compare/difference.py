"""Two pictures side by side, and where they look different."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sandbox.measure.analysis.flip import flip_errors, seen
from sandbox.measure.heat import SCALE_HEIGHT, colored, scale_picture


def difference_picture(a: np.ndarray, b: np.ndarray) -> tuple[Image.Image, float]:
    """Also the mean FLIP error. B is stretched to the size of A, as a window would show it."""
    first = Image.fromarray(a).convert("RGB")
    second = Image.fromarray(b).convert("RGB").resize(first.size, Image.Resampling.BILINEAR)
    errors = flip_errors(seen(np.asarray(first)), seen(np.asarray(second)))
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
