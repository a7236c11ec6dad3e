"""Files that are written whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from clustersift.engine.arrays import PathLike
from clustersift.errors import InputError


def check_place(path: PathLike, inputs: Iterable[PathLike] = (), folder: bool = False) -> Path:
    """Refuse a destination that cannot or must not be written. Give it with links followed."""
    place = Path(os.path.realpath(Path(path).expanduser()))
    for source in map(Path, inputs):
        if not source.exists():
            continue
        if place.exists() and (place.samefile(source) or place in source.resolve().parents):
            raise InputError(f"{path} is the input, which is never overwritten. Give another path.")
    if not place.parent.is_dir():
        raise FileNotFoundError(f"The folder {Path(path).parent} does not exist. Create it first.")
    if place.is_dir() and not folder:
        raise IsADirectoryError(f"{path} is a folder. Give the path of a file.")
    if folder and place.exists() and (not place.is_dir() or any(place.iterdir())):
        raise FileExistsError(f"{path} exists. A table in parts needs a new or empty folder.")
    if place.exists() and not (place.is_file() or place.is_dir()):
        raise InputError(f"{path} is a device or a pipe. Give the path of a file.")
    if not os.access(place.parent, os.W_OK) or (place.exists() and not os.access(place, os.W_OK)):
        raise PermissionError(f"You may not write to {path}. Give another path.")
    return place


def _allowed_by(inputs: Iterable[Path]) -> int:
    """Give all permissions but those of the group or others, where an input shuts them out."""
    modes = [source.stat().st_mode for source in inputs if source.is_file()]
    return 0o700 | sum(who for who in (0o070, 0o007) if all(mode & who & 0o444 for mode in modes))


@contextmanager
def whole_file(
    path: PathLike, inputs: Iterable[PathLike] = (), folder: bool = False
) -> Iterator[Path]:
    """Give a temporary path, which takes the place of `path` if the block ends well.

    After an error or Ctrl-C nothing is left of it, and an earlier file at `path` is as it was.
    Whoever may not read an input may not read the result.
    """
    inputs = [Path(source) for source in inputs]
    place, allowed = check_place(path, inputs, folder), _allowed_by(inputs)
    temporary = place.with_name(f".{secrets.token_hex(6)}.part{place.suffix[:10]}")
    try:
        if folder:
            temporary.mkdir(allowed)
        else:
            temporary.touch(0o666 & allowed, exist_ok=False)
        if place.exists():
            temporary.chmod(place.stat().st_mode & (0o7000 | allowed))
        yield temporary
        if not folder:
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
        temporary.replace(place)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(temporary)):
            raise
        reason = os.strerror(error.errno).lower()
        raise OSError(f"Could not write {path}: {reason}. Nothing was changed.") from error
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary, ignore_errors=True)
        else:
            temporary.unlink(missing_ok=True)
