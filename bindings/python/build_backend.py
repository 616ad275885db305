"""scikit-build-core, with a source distribution that also holds the rest of Lope, which lies outside this folder."""

import os
import shutil
import tempfile
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403

# What CMake builds and installs without the specs.
CORE = ["CMakeLists.txt", "LICENSE", "README.md", "bindings", "datasets", "docs", "runtime", "scripts/app", "tuners"]


def _copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    else:
        shutil.copy(source, target)


def build_sdist(sdist_directory, config_settings=None):
    here, sdist_directory = Path.cwd(), os.path.abspath(sdist_directory)
    root = here / "core" if (here / "PKG-INFO").exists() else here.parents[1]
    with tempfile.TemporaryDirectory() as staged:
        for name in ("pyproject.toml", "build_backend.py", "lope"):
            _copy(here / name, Path(staged, name))
        for name in CORE:
            _copy(root / name, Path(staged, "core", name))
        _copy(root / "LICENSE", Path(staged, "LICENSE"))
        os.chdir(staged)
        try:
            return build.build_sdist(sdist_directory, config_settings)
        finally:
            os.chdir(here)
