"""Saying why triangles are out of view, from their `gl_Position`."""

import numpy as np


def where_they_are(positions: np.ndarray) -> str:
    """They are by primitive, vertex and component. The words follow "its draw is"."""
    is_number = np.isfinite(positions).all(axis=(1, 2))
    if not is_number.any():
        return "lost: gl_Position is NaN or infinite"
    points = positions[is_number].reshape(-1, 4).astype("f8")
    w = points[:, 3]
    if not w.any():
        return "clipped: gl_Position.w is 0"
    if (w <= 0).all():
        return f"behind the camera: gl_Position.w is {format_range(w)}"
    x, y, z = (points[w > 0, :3] / w[w > 0, None]).T
    if (w < 0).any() and len(z) > 2 and np.ptp(z) < 1e-5 < z[0] - 1:
        return "clipped: z/w is the same everywhere, as when a position is made with a w of 0"
    for values, axis, below, above in (
        (z, "z", "nearer than the near plane", "beyond the far plane"),
        (x, "x", "left of the view", "right of the view"),
        (y, "y", "below the view", "above the view"),
    ):
        if (values < -1).all() or (values > 1).all():
            return f"{above if values[0] > 1 else below}: {axis}/w is {format_range(values)}"
    ranges = f"x/w is {format_range(x)}, y/w {format_range(y)} and z/w {format_range(z)}"
    if (w <= 0).any():
        return f"out of view, and partly behind the camera: gl_Position.w is {format_range(w)}"
    if share_in_view(positions) < 0.5:
        return f"out of view: {ranges}"
    return f"too small or too thin to cover a pixel: {ranges}"


def share_in_view(positions: np.ndarray) -> float:
    points = positions.reshape(-1, 4)
    with np.errstate(invalid="ignore"):
        return float((abs(points[:, :3]) <= points[:, 3:]).all(axis=1).mean())


def is_one_point(positions: np.ndarray) -> bool:
    points = positions.reshape(-1, 4)
    return positions.shape[1] > 1 and bool((points == points[0]).all())


def format_range(values: np.ndarray) -> str:
    """Format a range with enough figures to tell its ends from 1, where the view ends."""
    ends = float(values.min()), float(values.max())
    digits = next(
        (n for n in range(3, 8) if all(abs(float(f"{e:.{n}g}")) != 1 or abs(e) == 1 for e in ends)),
        8,
    )
    return " to ".join(dict.fromkeys(f"{end:.{digits}g}" for end in ends))
