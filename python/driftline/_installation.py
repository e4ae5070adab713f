"""Where the compiled parts are. Every kind of installation has them in bin/ and lib/driftline/ below one folder."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).absolute().parent


def prefix() -> Path:
    if (_PACKAGE / "bin").is_dir():  # a wheel
        return _PACKAGE
    if _PACKAGE.parent.name == "site-packages":  # CMake's PREFIX/lib/pythonX.Y/site-packages
        return _PACKAGE.parents[3]
    return Path(os.environ.get("DRIFTLINE_BUILD", _PACKAGE.parents[1] / "build")).absolute()


def program() -> Path:
    """The compiled `driftline` that belongs to this package."""
    return prefix() / "bin" / "driftline"


def module_folder() -> Path:
    """The extension module lies beside the GPU plug-ins, which is how it finds them."""
    return prefix() / "lib" / "driftline"
