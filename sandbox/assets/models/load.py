"""Loading a model, and saying plainly what is wrong with one."""

import logging
import warnings
from functools import lru_cache
from importlib import import_module
from pathlib import Path

from sandbox.assets.models import MODEL_SUFFIXES, READERS
from sandbox.assets.models.model_file import EmptyModelError, ModelFile
from sandbox.errors import InputError, cannot_read
from sandbox.measure.spans import doing
from sandbox.sources import PathLike, Stamp, check_size, current_sources, stamp_of
from sandbox.streams import printable
from sandbox.world.meshes.geometry import Geometry
from sandbox.world.meshes.mesh import Mesh

log = logging.getLogger(__name__)

MAX_BYTES = 500_000_000


def load_model(path: PathLike) -> Mesh:
    """Read a glTF, OBJ, PLY or STL file, found beside the scene, with its materials and clips."""
    sources = current_sources()
    found = sources.find(path)
    if found.suffix.lower() not in MODEL_SUFFIXES:
        raise InputError(f"{found} is not a model: the kinds are {', '.join(MODEL_SUFFIXES)}")
    check_size(found, MAX_BYTES, "a model")
    geometry, companions = _read(found, stamp_of(found))
    if any(stamp_of(file) != stamp for file, stamp in companions.items()):
        _read.cache_clear()
        geometry, companions = _read(found, stamp_of(found))
    for file, stamp in companions.items():
        sources.stamps.setdefault(file, stamp)
    return Mesh.of(geometry)


@lru_cache(maxsize=8)  # A reload should pay only for the file that changed.
def _read(path: Path, _stamp: Stamp) -> tuple[Geometry, dict[Path, Stamp]]:
    file = ModelFile(path)
    with doing(f"loading {path.name}"), warnings.catch_warnings(action="ignore"):
        reader = import_module(f"{__package__}.{READERS[path.suffix.lower()]}")
        try:
            geometry: Geometry = reader.read(file)
        except InputError:
            raise
        except EmptyModelError:
            raise InputError(f"{path} has nothing to draw: it is empty, or cut off") from None
        except OSError as error:
            raise cannot_read(error.filename or path, error) from None
        except Exception as error:  # The libraries raise whatever they trip over.
            is_lookup = isinstance(error, LookupError)
            why = "it refers to something that it lacks" if is_lookup else error
            raise InputError(printable(f"{path} is damaged or cut off ({why})")) from None
    for name in file.missing:
        log.warning("%s", printable(f"{path} names {name}, which is missing: drawn without it"))
    if file.left_out:
        log.warning("%s", printable(f"{path} is drawn without {', '.join(file.left_out)}"))
    return geometry, file.stamps
