"""The files besides a scene's own that decide what it does: a recording, or saved parameters."""

from pathlib import Path

from sandbox.runtime.settings import Settings
from sandbox.scene.saved_params import mention_saved, params_file, read_saved, read_view


def inputs_of(scene: Path, settings: Settings) -> dict[str, str]:
    """The scene's inputs, for results to record."""
    if settings.replay:
        return {"replay": settings.replay.name}
    return {"params_file": params_file(scene).name} if read_saved(scene) or read_view(scene) else {}


def mention_inputs(scene: Path, settings: Settings, for_whom: str = "") -> None:
    if settings.replay:
        from sandbox.runtime.replay import mention_differences  # late, for the sake of the start

        mention_differences(scene, settings)
    else:
        mention_saved(scene, settings.params, for_whom)
