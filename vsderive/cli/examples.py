"""`vsderive examples`: copy the bundled derivation files and data set to a folder."""

from pathlib import Path
from typing import Annotated

import typer

from vsderive.errors import InputError
from vsderive.output import replacing

PACKAGE = Path(__file__).resolve().parents[1]


def bundled_files() -> list[Path]:
    # A wheel carries derivations/ inside the package; a checkout has it beside the package.
    folder = next(home / "derivations" for home in (PACKAGE, PACKAGE.parent) if (home / "derivations").is_dir())
    return sorted(path for path in folder.iterdir() if path.is_file())


def command(folder: Annotated[Path, typer.Argument(help="Where to put them. It is made if need be.")]) -> None:
    """Copy an example manuscript, the derivation files and Engel's data to a folder."""
    copies = {folder / source.name: source.read_bytes() for source in bundled_files()}
    try:
        for target, content in copies.items():
            if target.exists() and target.read_bytes() != content:
                raise InputError(f"{target} differs from the example, so nothing was copied; choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {error.filename}: {error.strerror}") from error
    for target, content in copies.items():
        with replacing(target) as draft:
            draft.write_bytes(content)
        print(target)
