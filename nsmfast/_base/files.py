"""Writes files where `open` would allow it, and all or nothing.

A file is replaced by a finished draft, which even a power cut cannot tear. Where a draft could
not pass for the file (it has other names, say, or its folder is read-only), the file is
overwritten, and put back if that fails. A pipe or a device is written into.
"""

import os
import shutil
import uuid
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Give every path its content. After an error, each regular file is as it was."""
    with ExitStack() as cleanup, ExitStack() as undo:
        drafts = {path: _draft(path, content, cleanup) for path, content in contents.items()}
        for path, content in contents.items():
            _remember(path, undo)
            draft = drafts[path]
            if draft is None or not _moved(draft, path):
                _overwrite(path, content)
        undo.pop_all()


def _draft(path: Path, content: bytes, cleanup: ExitStack) -> Path | None:
    """Return a finished file that can take the path's place, if one can be made."""
    exists = path.exists()
    if exists:
        if not path.is_file():
            return None
        os.close(os.open(path, os.O_WRONLY))  # refuses what open would, and changes nothing
        if path.stat().st_nlink != 1 or os.name == "nt":  # there, a draft would lose the ACL
            return None
    elif path.is_symlink():
        with suppress(FileNotFoundError):
            path.stat()  # refuses a loop of links
    draft = _target(path).with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.touch(0o600 if exists else 0o666, exist_ok=False)
        cleanup.callback(draft.unlink, missing_ok=True)
        with draft.open("wb") as file:
            if exists:
                _copy_owner_and_mode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except PermissionError:
        return None
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    return draft


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _copy_owner_and_mode(path: Path, draft: Path) -> None:
    old, new = path.stat(), draft.stat()
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        shutil.chown(draft, old.st_uid, old.st_gid)
    shutil.copystat(path, draft)


def _moved(draft: Path, path: Path) -> bool:
    try:
        draft.replace(_target(path))
    except OSError:  # as for a file that is mounted into a container
        return False
    return True


def _overwrite(path: Path, content: bytes) -> None:
    """Write over the old bytes without freeing them first, so that there is room to go back."""
    if not path.is_file():
        path.write_bytes(content)
        return
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags & ~os.O_TRUNC)) as file:
        file.write(content)
        file.truncate(len(content))
        file.flush()
        os.fsync(file.fileno())


def _remember(path: Path, undo: ExitStack) -> None:
    """Note how to put the path back as it is now."""
    if not path.exists():
        undo.callback(_restore, path, None)
    elif path.is_file():
        with suppress(PermissionError):  # a file may be writable and not readable
            undo.callback(_restore, path, path.read_bytes())


def _restore(path: Path, content: bytes | None) -> None:
    with suppress(OSError):  # the first error is the one to report
        if content is None:
            _target(path).unlink()
        else:
            _overwrite(path, content)
