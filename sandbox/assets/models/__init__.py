"""glTF, OBJ, PLY and STL files, each read into one mesh."""

# The module that reads each kind. STL's library is slow to import.
READERS = {".glb": "gltf", ".gltf": "gltf", ".obj": "obj", ".ply": "ply", ".stl": "stl"}
MODEL_SUFFIXES = tuple(READERS)
