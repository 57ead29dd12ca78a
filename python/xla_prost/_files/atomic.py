"""Replacing a file so that readers see all of the old contents or all of the new."""

import contextlib
import errno
import os
import shutil
import stat


def replace_file(path: str, data: bytes) -> None:
    """Keeps the file's permissions and, where allowed, its owner. A link stays a link."""
    try:
        try:
            old = os.stat(path)
        except FileNotFoundError:
            old = None
        if old and not stat.S_ISREG(old.st_mode):
            with open(path, "wb") as pipe:
                pipe.write(data)
        elif old and not os.access(path, os.W_OK):
            # A rename would get past the file's own protection.
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        else:
            _write_and_rename(os.path.realpath(path), data, old)
    except OSError as error:
        # The temporary file's name would mean nothing to the caller.
        raise OSError(error.errno, error.strerror, path) from None


def _write_and_rename(target: str, data: bytes, old: os.stat_result | None) -> None:
    temporary = os.path.join(os.path.dirname(target), f".xla-prost-{os.urandom(8).hex()}.tmp")
    # Unlike tempfile's files, a new one gets the permissions that the umask gives any other.
    mode = 0o600 if old else 0o666
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old:
                _copy_owner(old, temporary)
                shutil.copystat(target, temporary)
                os.utime(temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.remove(temporary)
        raise


def _copy_owner(old: os.stat_result, path: str) -> None:
    if hasattr(os, "chown"):
        # Apart, since anyone may keep a group of theirs but only root may keep another's file.
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with contextlib.suppress(OSError):
                os.chown(path, owner, group)
