"""The options that are passed on to `reco`. They are learned from its help, so that a new one needs no change here."""

import argparse
import re
import subprocess
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from .._installation import program

_HELP_LINE = re.compile(r"^  (?:-\w,)?(--[\w-]+)(?: (\S+))?", re.MULTILINE)


@dataclass(frozen=True)
class RecoOption:
    name: str
    value: str | None = None
    may_name_file: bool = False

    def arguments(self) -> list[str]:
        return [self.name] if self.value is None else [self.name, self.value]


def program_output(*arguments: str) -> str:
    return subprocess.run([program(), *arguments], capture_output=True, text=True, check=True).stdout


class _Collect(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        value = None if self.nargs == 0 else values
        option = RecoOption(self.option_strings[0], value, may_name_file=self.const)
        namespace.reco_options = [*namespace.reco_options, option]


def add_reco_options(parser: argparse.ArgumentParser, own: Collection[str]) -> None:
    """Declares all but the `own` ones. Those that are given land in `args.reco_options`, in their order."""
    parser.set_defaults(reco_options=[])
    for name, value_name in _HELP_LINE.findall(program_output("reco", "--help")):
        if name not in own:
            parser.add_argument(
                name,
                action=_Collect,
                nargs=None if value_name else 0,
                const="FILE" in value_name or "DIR" in value_name or value_name.endswith(".csv"),
                dest="reco_options",
                help=argparse.SUPPRESS,
            )
