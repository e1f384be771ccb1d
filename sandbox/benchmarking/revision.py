"""A copy of a scene's repository as it was at some revision. The repository is only read."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from sandbox.errors import InputError, SandboxError
from sandbox.glsl.source import SHADER_SUFFIXES
from sandbox.scene.saved_params import params_file

_CODE = (".py", ".vert", ".geom", ".comp", *SHADER_SUFFIXES)


class Revision(NamedTuple):
    root: Path  # of the working tree
    copy: Path
    commit: str

    def place_of(self, path: Path) -> Path:
        """Outside the working tree, a path stands for itself."""
        real = path.resolve()
        return self.copy / real.relative_to(self.root) if real.is_relative_to(self.root) else path

    def enter(self) -> None:
        """In a side's own process: let nothing be found in the working tree."""
        for place, entry in enumerate(sys.path):
            if not Path(entry).resolve().is_relative_to(Path(sys.prefix).resolve()):
                sys.path[place] = str(self.place_of(Path(entry)))
        with suppress(OSError):  # That folder is new.
            os.chdir(self.place_of(Path.cwd()))


@contextmanager
def checked_out(scene: Path, name: str) -> Iterator[Revision]:
    folder = scene.resolve().parent
    outside = f"{scene} is not in a git repository"
    root = Path(_git(folder, outside, "rev-parse", "--show-toplevel").rstrip("\n")).resolve()
    verify = "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"
    commit = _git(root, f"{root} has no revision {name!r}", *verify).strip()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        revision = Revision(root, Path(scratch).resolve() / "tree", commit)
        index, failure = Path(scratch, "index"), f"cannot check out {name}"
        _git(root, failure, "read-tree", commit, index=index)
        _git(root, failure, "checkout-index", "--all", f"--prefix={revision.copy}/", index=index)
        if not (old_scene := revision.place_of(scene)).is_file():
            raise InputError(f"{scene.resolve().relative_to(root)} is not in {name}")
        if params_file(scene).is_file() and not params_file(old_scene).exists():
            shutil.copyfile(params_file(scene), params_file(old_scene))
        _share_untracked_data(revision)
        try:
            yield revision
        except SandboxError as error:
            raise type(error)(str(error).replace(f"{revision.copy}{os.sep}", f"{name}:")) from None


def _share_untracked_data(revision: Revision) -> None:
    """Models and textures are often kept out of git, and a submodule is a repository of its own."""
    root, failure = revision.root, "cannot list the files"
    others = "ls-files", "-z", "--others", "--exclude-standard"
    untracked = _git(root, failure, *others).split("\0")
    untracked += _git(root, failure, *others, "--ignored", "--directory").split("\0")
    staged = _git(root, failure, "ls-files", "-z", "--stage").split("\0")
    submodules = [line.partition("\t")[2] for line in staged if line.startswith("160000")]
    for name in filter(None, untracked + submodules):
        source, link = root / name, revision.copy / name
        if source.suffix.lower() in _CODE or source.name == "__pycache__":
            continue
        with suppress(OSError):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.rmdir()  # A submodule is checked out as an empty folder.
        if link.parent.is_dir() and not os.path.lexists(link):
            try:
                link.symlink_to(source, source.is_dir())
            except OSError:  # Windows lets few users make links.
                if source.is_file():
                    shutil.copyfile(source, link)


def _git(folder: Path, failure: str, *arguments: str, index: Path | None = None) -> str:
    settings = ("core.splitIndex=false", "core.sparseCheckout=false", "core.fsmonitor=false")
    command = [
        "git",
        "-C",
        str(folder),
        *(word for s in settings for word in ("-c", s)),
        *arguments,
    ]
    env = (
        os.environ | {"GIT_OPTIONAL_LOCKS": "0"} | ({"GIT_INDEX_FILE": str(index)} if index else {})
    )
    try:
        done = subprocess.run(command, capture_output=True, env=env)
    except FileNotFoundError:
        raise InputError("--against needs git, which is not installed") from None
    if done.returncode:
        raise InputError(f"{failure} ({os.fsdecode(done.stderr).strip().splitlines()[0]})")
    return os.fsdecode(done.stdout)
