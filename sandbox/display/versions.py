"""Which versions of OpenGL to ask for.

NVIDIA's driver, and Intel's on Windows, give just the version that was asked for. So the highest
comes first.
"""

import sys

_ALL = (4, 6), (4, 5), (4, 4), (4, 3), (4, 2), (4, 1), (4, 0), (3, 3)
_HIGHEST = (4, 1) if sys.platform == "darwin" else _ALL[0]

VERSIONS = tuple(version for version in _ALL if version <= _HIGHEST)
