"""Builds the wheel with maturin, and adds the `syncline` command to it.

maturin packs either a module or a program. The command must be the real program and not a script that
calls the module, because `syncline record` sends its own executable to other machines and runs it there.

`pip wheel --config-settings profile=dev` chooses another Cargo profile.
"""

import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

import maturin

# As `data` in pyproject.toml. Build backends run in that file's folder.
DATA = Path("filled-by-pip-wheel")


def build_command(cargo_options: list[str]) -> str:
    """Returns the path of the program."""
    # Selecting the module too gives the dependencies the features that it needs, so they are built only once.
    packages = [
        "--package",
        "syncline",
        "--package",
        "syncline-python",
        "--features",
        "syncline-python/module",
    ]
    cargo = ["cargo", "build", "--bin", "syncline", "--message-format", "json-render-diagnostics"]
    built = subprocess.run([*cargo, *packages, *cargo_options], stdout=subprocess.PIPE, check=True)
    messages = map(json.loads, built.stdout.splitlines())
    return str(next(message["executable"] for message in messages if message.get("executable")))


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    cargo_options = ["--locked", "--profile", (config_settings or {}).get("profile", "wheel")]
    command = build_command(cargo_options)
    (DATA / "scripts").mkdir(parents=True, exist_ok=True)
    try:
        shutil.copy(command, DATA / "scripts")
        return str(maturin.build_wheel(wheel_directory, {"maturin.build-args": cargo_options}))
    finally:
        shutil.rmtree(DATA)
