"""The writer behind saved models and exported C."""

import os
import stat
import tempfile
from pathlib import Path

import pytest
from oracle import run_python

import nsmfast
from nsmfast._base.files import write_files

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")
is_root = os.name == "posix" and os.geteuid() == 0
NOBODY = 65534


def listing(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_bytes(b"the old content")
    return tmp_path / "old"


@pytest.fixture
def as_a_user(old, tmp_path):
    """A folder that holds the old file. Root, who may write anything, steps down for the test."""
    if not is_root:
        yield tmp_path
        return
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, NOBODY, -1)
        os.seteuid(NOBODY)
        try:
            Path(folder, "old").write_bytes(b"the old content")
            yield Path(folder)
        finally:
            os.seteuid(0)


def test_new_and_old_files_are_written_and_nothing_else(old, tmp_path):
    write_files({old: b"a\n", tmp_path / "new": b"b\n"})
    assert listing(tmp_path) == {"old": b"a\n", "new": b"b\n"}
    (tmp_path / "plain").write_bytes(b"")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "plain").stat().st_mode


@posix_only
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_links_and_the_mode_are_kept(link, old, tmp_path):
    old.chmod(0o640)
    link(tmp_path / "link", old)
    write_files({tmp_path / "link": b"new"})
    assert listing(tmp_path) == {"old": b"new", "link": b"new"}
    assert stat.S_IMODE(old.stat().st_mode) == 0o640


@pytest.mark.skipif(not is_root, reason="only root can give a file away")
def test_the_owner_is_kept(old):
    os.chown(old, 1234, 5678)
    write_files({old: b"new"})
    assert (old.stat().st_uid, old.stat().st_gid, old.read_bytes()) == (1234, 5678, b"new")


def test_a_read_only_file_is_refused_and_its_partner_is_not_written(as_a_user):
    folder, old = as_a_user, as_a_user / "old"
    old.chmod(0o444)
    with pytest.raises(PermissionError, match="old"):
        write_files({folder / "new": b"a", old: b"b"})
    assert listing(folder) == {"old": b"the old content"}


@posix_only
def test_a_read_only_folder_allows_only_its_writable_files(as_a_user):
    folder, old = as_a_user, as_a_user / "old"
    folder.chmod(0o555)
    with pytest.raises(PermissionError, match="new"):
        write_files({old: b"a", folder / "new": b"b"})
    assert listing(folder) == {"old": b"the old content"}
    write_files({old: b"a"})
    assert listing(folder) == {"old": b"a"}


def test_a_late_failure_undoes_the_files_before_it(old, tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(OSError, match="folder"):
        write_files({old: b"a", tmp_path / "new": b"b", tmp_path / "folder": b"c"})
    (tmp_path / "folder").rmdir()
    assert listing(tmp_path) == {"old": b"the old content"}


@posix_only
def test_a_model_is_saved_into_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        nsmfast.NSM([0, 1], [0, 3], 3).save(pipe)
        (tmp_path / "copy").write_bytes(reader.read())
    assert pipe.is_fifo()
    assert nsmfast.load(tmp_path / "copy")(1) == 3


@posix_only
@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("call", ["model.save('model')", "nsmfast.export.to_c(model, '.')"])
def test_running_out_of_room_changes_nothing(call, linked, tmp_path):
    small = nsmfast.NSM([[0, 0], [1, 1]], [0, 1], 1)
    small.save(tmp_path / "model")
    nsmfast.export.to_c(small, tmp_path)
    if linked:
        for path in list(tmp_path.iterdir()):
            path.with_name(f"link to {path.name}").hardlink_to(path)
    before = listing(tmp_path)
    said = run_python(
        "import os, resource, nsmfast, numpy as np\n"
        f"os.chdir({str(tmp_path)!r})\n"
        "model = nsmfast.NSM(np.arange(9000), np.arange(9000), 2)\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))\n"
        f"try: {call}\n"
        "except OSError as error: print(error)"
    )
    assert "too large" in said
    assert listing(tmp_path) == before
