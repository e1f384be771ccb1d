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
_SUBMODULE_MODE = "160000"


class Revision(NamedTuple):
    root: Path  # of the working tree
    copy: Path
    commit: str

    def place_of(self, path: Path) -> Path:
        """Find a path of the working tree in the copy. Any other path stands for itself."""
        real = path.resolve()
        return self.copy / real.relative_to(self.root) if real.is_relative_to(self.root) else path

    def enter(self) -> None:
        """Make this process import and open the copy's files, in place of the working tree's."""
        for place, entry in enumerate(sys.path):
            if not Path(entry).resolve().is_relative_to(Path(sys.prefix).resolve()):
                sys.path[place] = str(self.place_of(Path(entry)))
        with suppress(OSError):  # The revision does not have that folder.
            os.chdir(self.place_of(Path.cwd()))


@contextmanager
def checked_out(scene: Path, name: str) -> Iterator[Revision]:
    if not name.strip():  # as from a variable that was never set
        raise InputError("--against needs a revision, such as HEAD, and was given an empty one")
    root = _root_of(scene.resolve().parent, f"{scene} is not in a git repository")
    verify = "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"
    commit = _git(root, f"{root} has no revision {name!r}", *verify).strip()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        revision = Revision(root, Path(scratch).resolve() / "tree", commit)
        _check_out(revision, f"cannot check out {name}", Path(scratch, "index"))
        old_scene = revision.place_of(scene)
        if not old_scene.is_file():
            raise InputError(f"{scene.resolve().relative_to(root)} is not in {name}")
        if params_file(scene).is_file() and not params_file(old_scene).exists():
            shutil.copyfile(params_file(scene), old_scene.with_name(params_file(scene).name))
        try:
            yield revision
        except SandboxError as error:
            raise type(error)(str(error).replace(f"{revision.copy}{os.sep}", f"{name}:")) from None


def _root_of(folder: Path, failure: str) -> Path:
    return Path(_git(folder, failure, "rev-parse", "--show-toplevel").rstrip("\n")).resolve()


def _check_out(revision: Revision, failure: str, index: Path) -> None:
    """Fill the copy, with each submodule at the commit that this revision names."""
    repository = revision.root
    _git(repository, failure, "read-tree", revision.commit, index=index)
    _git(repository, failure, "checkout-index", "--all", f"--prefix={revision.copy}/", index=index)
    for entry in _git(repository, failure, "ls-tree", "-r", "-z", revision.commit).split("\0"):
        about, _, path = entry.partition("\t")
        if about.startswith(_SUBMODULE_MODE):
            submodule = Revision(revision.root / path, revision.copy / path, about.split()[-1])
            _check_out_submodule(submodule, failure, index)
    _share_untracked_data(revision)


def _check_out_submodule(submodule: Revision, failure: str, index: Path) -> None:
    failure = f"{failure}: the submodule {submodule.root.name} needs {submodule.commit[:12]}"
    if (submodule.root / ".git").exists():
        _check_out(submodule, failure, index)
    elif not submodule.root.is_dir() or any(submodule.root.iterdir()):
        raise InputError(f"{failure}, and is no longer a submodule")
    # Otherwise it was never initialised, and is an empty folder on both sides.


def _share_untracked_data(revision: Revision) -> None:
    """Link untracked files into the copy, since models and textures are often kept out of git."""
    root = revision.root
    failure = "cannot list the files"
    others = "ls-files", "-z", "--others", "--exclude-standard"
    untracked = _git(root, failure, *others).split("\0")
    untracked += _git(root, failure, *others, "--ignored", "--directory").split("\0")
    for name in filter(None, untracked):
        source = root / name
        link = revision.copy / name
        if source.suffix.lower() in _CODE or source.name == "__pycache__":
            continue
        with suppress(OSError):  # That revision has a file in the folder's place.
            link.parent.mkdir(parents=True, exist_ok=True)
        if link.parent.is_dir() and not os.path.lexists(link):
            _share(source, link)


def _share(source: Path, link: Path) -> None:
    with suppress(OSError):  # Windows lets few users make links.
        link.symlink_to(source, source.is_dir())
        return
    if source.is_file():
        shutil.copyfile(source, link)
    elif source.is_dir() and not (source / "pyvenv.cfg").exists():
        shutil.copytree(source, link, copy_function=_link_or_copy, ignore_dangling_symlinks=True)


def _link_or_copy(source: str, target: str) -> None:
    """Anyone may make a hard link, which is instant, but only within one drive."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def _git(folder: Path, failure: str, *arguments: str, index: Path | None = None) -> str:
    command = ["git", "-C", str(folder)]
    for setting in "core.splitIndex", "core.sparseCheckout", "core.fsmonitor":
        command += ["-c", f"{setting}=false"]
    env = os.environ | {"GIT_OPTIONAL_LOCKS": "0"}
    if index:
        env["GIT_INDEX_FILE"] = str(index)
    try:
        done = subprocess.run([*command, *arguments], capture_output=True, env=env)
    except FileNotFoundError:
        raise InputError("--against needs git, which is not installed") from None
    if done.returncode:
        reason = os.fsdecode(done.stderr).strip().partition("\n")[0]
        raise InputError(f"{failure} ({reason})")
    return os.fsdecode(done.stdout)
