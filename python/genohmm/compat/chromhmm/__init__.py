"""`genohmm chromhmm`: ChromHMM's commands, flags and files."""

import importlib
from collections.abc import Sequence

from genohmm.compat.chromhmm.command import Command
from genohmm.errors import InputError

# Each command is the class of its name in a module that is imported only when it runs.
COMMANDS = {
    "BinarizeBam": "binarize",
    "BinarizeBed": "binarize",
    "BinarizeSignal": "binarize",
    "CompareModels": "model_sets",
    "ConvertGeneTable": "gene_table",
    "EvalSubset": "subset",
    "LearnModel": "learn",
    "MakeBrowserFiles": "browser",
    "MakeSegmentation": "decoding",
    "MergeBinary": "merge",
    "NeighborhoodEnrichment": "enrichment",
    "OverlapEnrichment": "enrichment",
    "Reorder": "reorder",
    "StatePruning": "model_sets",
    "Version": "version",
}
_HELP = ("--help", "-help", "-h")


def run(arguments: Sequence[str]) -> None:
    """Run the words that would follow `ChromHMM` on a command line."""
    if not arguments or arguments[0] in _HELP:
        print(_overview())
    elif "--help" in arguments:
        print(_command(arguments[0]).help())
    else:
        _command(arguments[0]).parse(arguments[1:]).execute()


def _command(word: str) -> type[Command]:
    for name, module in COMMANDS.items():
        if name.lower() == word.lower():
            command: type[Command] = getattr(importlib.import_module(f".{module}", __name__), name)
            return command
    raise InputError(f"ChromHMM has no command {word}; it has {', '.join(COMMANDS)}")


def _overview() -> str:
    return "\n".join(
        [
            "Usage: genohmm chromhmm COMMAND [FLAGS] ARGUMENTS\n\nCommands:",
            *(f"  {name:24}{_command(name).summary()}" for name in COMMANDS),
            "\nExample:\n  genohmm chromhmm BinarizeBam --help",
        ]
    )
