"""Background workers filter images while the frame rate holds."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from sandbox import Param, Scene, plane

SIDE = 320
ROUND = 2.0  # seconds from one picture to the next
FILTERS: tuple[Callable[[Image.Image], Image.Image], ...] = (
    lambda image: image,
    lambda image: image.filter(ImageFilter.GaussianBlur(7)),
    lambda image: ImageOps.autocontrast(image.filter(ImageFilter.FIND_EDGES), cutoff=2),
    lambda image: image.filter(ImageFilter.EMBOSS),
    lambda image: image.filter(ImageFilter.MaxFilter(7)),
    lambda image: ImageOps.solarize(image, 110),
)


def paint(number: int, place: int) -> np.ndarray:
    """Runs in a worker. numpy and Pillow let go of the GIL, so threads are enough."""
    y, x = np.indices((SIDE, SIDE), "f4") / SIDE * 9
    swirl = np.sin(x + 1.7 * np.sin(y + number)) + np.cos(y + 1.3 * np.cos(x - 2 * number))
    colors = 128 + 120 * np.cos(np.floor(3 * swirl)[:, :, None] / 2.2 + (number, 1.2, 2.4))
    return np.asarray(FILTERS[place](Image.fromarray(colors.astype("u1"))))


class ImageWorkers(Scene):
    workers = Param(2, low=1, high=8)
    bloom = 0.3

    def setup(self) -> None:
        self.pool = ThreadPoolExecutor(self.workers)
        self.jobs: dict[int, Future[np.ndarray]] = {}
        self.number, self.filtered = -1, 0
        self.camera.position = (0, 0, 3.2)
        self.images = [self.texture(np.full((SIDE, SIDE, 3), 30, "u1")) for _ in FILTERS]
        self.cards = [
            self.add(
                plane(),
                (n % 3 * 1.14 - 1.14, 0.57 - n // 3 * 1.14, 0),
                texture=image,
                shader="unlit.frag",
            )
            for n, image in enumerate(self.images)
        ]

    def update(self, dt: float) -> None:
        if not self.jobs and self.number != (due := int(self.time.elapsed / ROUND)):
            self.number = due
            self.jobs = {n: self.pool.submit(paint, due, n) for n in range(len(FILTERS))}
        for n, job in list(self.jobs.items()):
            # Only `render` waits, since its pixels must not depend on the machine's speed.
            if job.done() or self.mode == "render":
                self.images[n].write(self.jobs.pop(n).result())  # GL stays on this thread.
                self.filtered += 1
        for n, card in enumerate(self.cards):
            card.rotation = (90, 16 * np.sin(1.3 * self.time.elapsed + n), 0)
        self.show("images filtered", self.filtered)

    def teardown(self) -> None:
        self.pool.shutdown(cancel_futures=True)
