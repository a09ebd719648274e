"""The checkout as an archive, for a place that does not have it."""

import os
import stat
import zipfile
from typing import IO

from unskip.errors import JobError
from unskip.project.tree import Tree

LARGEST = 2**30


def pack(tree: Tree, stream: IO[bytes]) -> None:
    """`probe.agent.unpack` reads it. A link is sent as a link, so nothing outside the checkout goes with it."""
    sizes = {file: os.lstat(tree.root / file).st_size for file in tree.everything()}
    if sum(sizes.values()) > LARGEST:
        largest = max(sizes, key=sizes.__getitem__)
        raise JobError(
            f"the checkout is over the limit of {LARGEST >> 30} GB that can be sent; {largest} "
            "is its largest file. Have git ignore what the tests do not need."
        )
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for file in sizes:
            if (tree.root / file).is_symlink():
                link = zipfile.ZipInfo(file)
                link.external_attr = (stat.S_IFLNK | 0o777) << 16
                archive.writestr(link, os.fsencode(os.readlink(tree.root / file)))
            else:
                archive.write(tree.root / file, file)
