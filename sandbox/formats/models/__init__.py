"""glTF, OBJ, PLY and STL files, each read into one mesh."""
