"""S3 and compatible storage. Credentials come from the usual AWS variables and files, never the config."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pyarrow import fs

from ...common.errors import InputError

_TRIAL_BYTES = 4096  # Arrow loses a refusal that is longer than what it asked for


def connect(scheme: str, path: str, endpoint: str | None) -> "Storage":
    if scheme not in ("s3", "s3a", "s3n"):
        raise InputError(f'{scheme}:// paths need engine = "spark"; otherwise use a local path or s3://')
    if "@" in (bucket := path.partition("/")[0]) or ":" in bucket:
        raise InputError(
            "an s3:// path takes no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        )
    endpoint = endpoint or os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    try:
        region = region or ("us-east-1" if endpoint else fs.resolve_s3_region(bucket))
        filesystem = fs.S3FileSystem(
            endpoint_override=endpoint,
            region=region,
            connect_timeout=10,
            request_timeout=60,
            force_virtual_addressing=".aliyuncs.com" in (endpoint or ""),  # Alibaba OSS takes no other kind
        )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach s3://{bucket}: {error}") from None
    return Storage(filesystem)


class Storage:
    """Arrow's file system, with no call that needs rights outside the path and with Python's own errors.

    Under a policy for one prefix, S3 denies HeadBucket, and HeadObject for a key that is not there.
    """

    def __init__(self, filesystem: Any) -> None:
        self._filesystem = filesystem

    def files(self, path: str) -> list[Any]:
        """The objects below a folder, or the one of this name. A missing folder is a day not yet written."""
        denial = None
        try:
            with suppress(FileNotFoundError):  # a missing bucket is another error
                return [info for info in self._list(path, recursive=True) if info.is_file]
        except PermissionError as error:
            denial = error
        with suppress(PermissionError):
            if "/" in path and (info := self.get_file_info(path)).is_file:
                return [info]
        if denial:
            raise denial
        return []

    def get_file_info(self, path: str) -> Any:
        with suppress(PermissionError), _denials("s3:GetObject"):
            return self._filesystem.get_file_info(path)
        beside = []
        with suppress(FileNotFoundError):
            beside = self._list(path.rpartition("/")[0] or path, recursive=False)
        return next((info for info in beside if info.path == path), fs.FileInfo(path, fs.FileType.NotFound))

    def open_input_file(self, path: str) -> Any:
        try:
            with _denials("s3:GetObject, and kms:Decrypt if it is encrypted; restore it if it is archived"):
                stream = self._filesystem.open_input_file(path)
                # Opening succeeds even if the content is archived or its key is denied.
                stream.read_at(_TRIAL_BYTES, 0)
        except (PermissionError, FileNotFoundError):
            raise
        except OSError as error:
            raise InputError(f"cannot read s3://{path}: {error}") from None
        return stream

    def _list(self, folder: str, *, recursive: bool) -> list[Any]:
        with _denials("s3:ListBucket for this prefix"):
            return self._filesystem.get_file_info(fs.FileSelector(folder, recursive=recursive))


def listing(storage: Storage, prefix: str, description: str) -> Iterator[tuple[str, int, int]]:
    try:
        found = storage.files(prefix)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot list {description}: {getattr(error, 'strerror', None) or error}") from None
    return ((info.path, info.size, info.mtime_ns) for info in found)


@contextmanager
def _denials(permission: str) -> Iterator[None]:
    """Arrow raises a plain OSError, whose text may name the account."""
    try:
        yield
    except OSError as error:
        if "ACCESS_DENIED" not in str(error):
            raise
        raise PermissionError(
            errno.EACCES, f"access denied; check the AWS credentials, which need {permission}"
        ) from None
