"""S3 and compatible storage. Credentials come from the usual AWS variables and files, never the config."""

import os
from collections.abc import Iterator
from typing import Any

from pyarrow import fs

from ..errors import InputError


def connect(scheme: str, path: str, endpoint: str | None) -> Any:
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
        return fs.S3FileSystem(
            endpoint_override=endpoint, region=region, connect_timeout=10, request_timeout=60
        )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach s3://{bucket}: {error}") from None


def listing(filesystem: Any, prefix: str, description: str) -> Iterator[tuple[str, int, int]]:
    try:
        found = [filesystem.get_file_info(prefix)]
        if not found[0].is_file:
            # A missing folder is a day not yet written, but a missing bucket is a mistake.
            missing_is_fine = filesystem.get_file_info(prefix.partition("/")[0]).type == fs.FileType.Directory
            found = filesystem.get_file_info(fs.FileSelector(prefix, missing_is_fine, recursive=True))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot list {description}: {error}") from None
    return ((info.path, info.size, info.mtime_ns) for info in found if info.is_file)
