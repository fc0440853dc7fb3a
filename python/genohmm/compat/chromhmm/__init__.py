"""`genohmm chromhmm`: ChromHMM's commands, flags and files."""

import importlib
from collections.abc import Sequence

from genohmm.compat.chromhmm.command import Command
from genohmm.errors import InputError

# Each command is the class of its name in a module that is imported only when it runs.
# Beside the module stand the arguments of an example.
COMMANDS = {
    "BinarizeBam": ("binarize", "hg38.txt bams cellmarks.txt binary"),
    "BinarizeBed": ("binarize", "-center hg38.txt beds cellmarks.txt binary"),
    "BinarizeSignal": ("binarize", "signal binary"),
    "CompareModels": ("model_sets", "states/emissions_15.txt others comparison"),
    "ConvertGeneTable": ("gene_table", "-l hg38.txt refGene.txt RefSeq hg38"),
    "EvalSubset": ("subset", "states/model_15.txt binary states subset 110101"),
    "LearnModel": ("learn", "-p 0 binary states 15 hg38"),
    "MakeBrowserFiles": ("browser", "K562_15_segments.bed K562 K562_15"),
    "MakeSegmentation": ("decoding", "states/model_15.txt binary segments"),
    "MergeBinary": ("merge", "parts binary"),
    "NeighborhoodEnrichment": ("enrichment", "K562_15_segments.bed tss.txt K562_tss"),
    "OverlapEnrichment": ("enrichment", "K562_15_segments.bed COORDS/hg38 K562_overlap"),
    "Reorder": ("reorder", "-o order.txt states/model_15.txt reordered"),
    "StatePruning": ("model_sets", "states pruned"),
    "Version": ("version", ""),
}
_HELP = ("--help", "-help", "-h")


def run(arguments: Sequence[str]) -> None:
    """Run the words that would follow `ChromHMM` on a command line."""
    if not arguments or arguments[0] in _HELP:
        print(_overview())
    elif "--help" in arguments:
        command = _command(arguments[0])
        print(f"{command.help()}\n\nExample:\n{_example(command.__name__)}")
    else:
        _command(arguments[0]).parse(arguments[1:]).execute()


def _command(word: str) -> type[Command]:
    for name, (module, _) in COMMANDS.items():
        if name.lower() == word.lower():
            command: type[Command] = getattr(importlib.import_module(f".{module}", __name__), name)
            return command
    raise InputError(f"ChromHMM has no command {word}; it has {', '.join(COMMANDS)}")


def _example(name: str) -> str:
    return f"  genohmm chromhmm {name} {COMMANDS[name][1]}".rstrip()


def _overview() -> str:
    return "\n".join(
        [
            "Usage: genohmm chromhmm COMMAND [FLAGS] ARGUMENTS\n",
            "ChromHMM's commands, with its flags and files. Each has its own --help.\n\nExample:",
            *map(_example, COMMANDS),
        ]
    )
