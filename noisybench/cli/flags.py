"""Flags that describe a grid. Each defaults to None, so that a grid file or a preset can fill it."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer


def _flag(text: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


# Lists may be given with commas, or by repeating the flag.
Methods = Annotated[list[str] | None, _flag("Methods, as in bce,ilaco[alpha=0.3|0.7]. Default: ilaco,tlcm.", "LIST")]
Noise = Annotated[list[str] | None, _flag("Noise rates. Default: 0.2,0.4,0.6.", "LIST")]
Datasets = Annotated[list[str] | None, _flag("Datasets. Default: yeast,digits.", "LIST")]
NoiseModel = Annotated[list[str] | None, _flag("Noise models. Default: flip.", "LIST")]
Trusted = Annotated[list[str] | None, _flag("Shares of training rows kept clean. Default: 0.1.", "LIST")]
Backbone = Annotated[list[str] | None, _flag("The network, as in mlp[hidden=512]. Default: auto.", "NAME")]
Metrics = Annotated[list[str] | None, _flag("Default: P@1,P@3,P@5,N@3,N@5,mAP,CF1,OF1.", "LIST")]
Seeds = Annotated[int | None, _flag("How many seeds. Default: 3.", "N")]
FirstSeed = Annotated[int | None, _flag("The first of the seeds. Default: 0.", "N")]
Epochs = Annotated[int | None, _flag("Epochs of each full training. Default: the backbone's.", "N")]
Select = Annotated[str | None, _flag("Choose the epoch by: validation (default), last, or a metric.", "RULE")]
Threshold = Annotated[str | None, _flag("For F1: robust (default), validation, nominal, or a probability.", "RULE")]
Validation = Annotated[str | None, _flag("Share of training rows held out for validation. Default: 0.1.", "SHARE")]
Out = Annotated[Path | None, _flag("The results folder. Default: results.", "FOLDER")]
Workers = Annotated[int | None, _flag("Cells trained at once. Default: one for each core.", "N")]
TimeLimit = Annotated[str | None, _flag("Fail a cell that takes longer, as in 90s, 30m or 2h. Default: none.", "TIME")]
Threads = Annotated[int | None, _flag("Threads of each cell; changes the last digits. Default: 1.", "N")]
Device = Annotated[str | None, _flag("auto (default), cpu, cuda or cuda:N.", "NAME")]
Executor = Annotated[str | None, _flag("local (default), or slurm with the grid file's [slurm] table.", "NAME")]
Shard = Annotated[str | None, _flag("Do only the I-th of N parts, counting from 1.", "I/N")]
Preset = Annotated[str | None, _flag("A paper's whole protocol. Other flags win over it.", "NAME")]
Suite = Annotated[str | None, _flag("A frozen grid whose rivals' results ship with noisybench: core.", "NAME")]
Config = Annotated[Path | None, _flag("A TOML grid file. Flags win over it.", "FILE")]
Plugin = Annotated[list[str] | None, _flag("A Python file with methods or other parts. May repeat.", "FILE")]
CleanValidation = Annotated[
    bool | None, typer.Option("--clean-validation", help="Leave the validation labels clean. Boards say so.")
]
Debug = Annotated[bool, typer.Option("--debug", help="Train in this process, and print tracebacks.")]
NoReferences = Annotated[bool, typer.Option("--no-references", help="Leave out bce at each rate and on clean labels.")]


def as_settings(arguments: Mapping[str, Any], others: Collection[str]) -> dict[str, Any]:
    """A command's arguments under the names of the grid's settings, without the `others`."""
    given = {name: value for name, value in arguments.items() if name not in others}
    return given | {"references": False if given.pop("no_references") else None, "debug": given["debug"] or None}
