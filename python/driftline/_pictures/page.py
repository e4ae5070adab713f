"""One HTML file that needs nothing else."""

import html
import json
import os
from collections.abc import Iterable, Mapping
from importlib.resources import files
from string import Template
from typing import Any


def resource(package: str, name: str) -> str:
    return files(f"driftline.{package}").joinpath(name).read_text(encoding="utf-8")


def shown_name(path: str) -> str:
    """Without its folder, which is nobody else's business, and without bytes that are not text."""
    return os.fsencode(os.path.basename(path)).decode(errors="replace")


def assemble(package: str, title: str, content: Mapping[str, Any], scripts: Iterable[str]) -> str:
    """The package's body.html and style.css, with `content` as the scripts' constant of that name."""
    # Without a "<", no text of the user's can end the script.
    data = json.dumps(content, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")
    code = [resource("_pictures", "page.js"), *scripts]
    return Template(resource("_pictures", "page.html")).substitute(
        title=html.escape(title),
        style=resource("_pictures", "page.css") + resource(package, "style.css"),
        body=resource(package, "body.html"),
        content=data,
        scripts="\n".join(f"<script>{script}</script>" for script in code),
    )
