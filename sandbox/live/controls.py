"""The controls of one live run, which its keys and its panel both work."""

from typing import NamedTuple

from sandbox.live.camera import CameraControl
from sandbox.live.control import Announce, Edits
from sandbox.live.editing import LiveEditor
from sandbox.live.governing.control import QualityControl
from sandbox.live.pacing import PacingControl
from sandbox.live.playback import PlaybackControl
from sandbox.live.scrubber import Scrubber
from sandbox.live.window import HudControl
from sandbox.measure.edit_price import EditPrice
from sandbox.measure.events import Remark


class Controls(NamedTuple):
    quality: QualityControl
    playback: PlaybackControl
    pacing: PacingControl
    scrubber: Scrubber
    editor: LiveEditor
    hud: HudControl
    camera: CameraControl
    edits: Edits
    price: EditPrice
    announce: Announce

    def say(self, words: str) -> None:
        self.announce(Remark(words))
