"""A grid's settings. Flags, grid files and Python arguments all use these names."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt, PositiveInt

from noisybench.grid.executors.slurm.table import SlurmTable, read_table
from noisybench.grid.shards import Shard, read_shard
from noisybench.grid.suites.definitions import suite_named
from noisybench.registry.specs import split_outside_brackets
from noisybench.results.records import Threshold


def as_list(value: Any) -> list[Any]:
    """A comma-separated string, one value, or several."""
    several = isinstance(value, Iterable) and not isinstance(value, str)
    items: list[Any] = []
    for item in value if several else [value]:
        if isinstance(item, Path):
            items.append(str(item))
        elif isinstance(item, str) and not ("," in item and Path(item[:255]).exists()):
            items += filter(None, split_outside_brackets(item))
        else:
            items.append(item)
    if not items:
        raise ValueError("give at least one value.")
    return items


def _share(value: Any) -> float:
    text = str(value).strip()
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        raise ValueError(f"{text!r} is not a number. Write shares such as 0.2,0.4.") from None
    if 0 <= number < 1 and not text.endswith("%"):
        return round(number, 12) + 0.0  # 0.1 + 0.2 is 0.3, and -0.0 is 0.0
    meant = f" For {number:g}%, write {number / 100:g}." if 0 < number < 100 else ""
    raise ValueError(f"{text} is not a share from 0 up to, but not including, 1.{meant}")


def _threshold(value: Any) -> Any:
    if value in ("robust", "validation", "nominal"):
        return value
    try:
        if 0 < float(value) < 1:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{value!r} is not robust, validation, nominal or a probability between 0 and 1, such as 0.5.")


def _seconds(value: Any) -> float:
    parts = re.fullmatch(r"(\d+\.?\d*) ?([smh]?)", str(value).strip().lower())
    if not parts or not float(parts[1]):
        raise ValueError(f"{value!r} is not a length of time above 0, such as 90s, 30m or 2h.")
    return float(parts[1]) * {"m": 60, "h": 3600}.get(parts[2], 1)


Names = Annotated[list[str], BeforeValidator(as_list)]
Share = Annotated[float, BeforeValidator(_share)]
Shares = Annotated[list[Share], BeforeValidator(as_list)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    methods: Names = ["ilaco", "tlcm"]
    options: dict[str, dict[str, Any]] = {}
    """Options by method name, for every spec of that method that does not set them itself."""
    noise: Shares = [0.2, 0.4, 0.6]
    noise_model: Names = ["flip"]
    trusted: Shares = [0.1]
    seeds: PositiveInt = 3
    first_seed: NonNegativeInt = 0
    backbone: Names = ["auto"]
    epochs: PositiveInt | None = None
    select: str = "validation"
    threshold: Annotated[Threshold, BeforeValidator(_threshold)] = "robust"
    validation: Share = 0.1
    clean_validation: bool = False
    single_label: Literal["keep", "regulators"] = "keep"
    threads: PositiveInt = 1
    references: bool = True
    notes: list[str] = []

    datasets: Names = ["yeast", "digits"]
    metrics: Names | None = None
    names: dict[str, str] = {}
    """Display names, by method."""
    preset: str | None = None
    suite: Annotated[str, AfterValidator(lambda name: suite_named(name).label)] | None = None
    out: Path = Path("results")
    workers: PositiveInt | None = None
    time_limit: Annotated[float, BeforeValidator(_seconds)] | None = None
    """Seconds that one attempt at a cell may take."""
    device: str = "auto"
    rerun: Names = Field(default_factory=list)
    debug: bool = False
    curves: bool = False
    executor: Literal["local", "slurm"] = "local"
    slurm: Annotated[SlurmTable, BeforeValidator(read_table)] = SlurmTable()
    shard: Annotated[Shard, BeforeValidator(read_shard)] | None = None
    plugin: Names = Field(default_factory=list)
    """Python files whose parts the grid may name."""

    @property
    def seed_range(self) -> range:
        return range(self.first_seed, self.first_seed + self.seeds)

    @property
    def on_slurm(self) -> bool:
        return self.executor == "slurm" and not self.debug


WHOLE_RUN = frozenset(
    {
        "datasets",
        "metrics",
        "names",
        "preset",
        "suite",
        "out",
        "workers",
        "time_limit",
        "device",
        "rerun",
        "debug",
        "curves",
        "executor",
        "slurm",
        "shard",
        "plugin",
    }
)
"""Settings that no override can change."""

PER_RATE = frozenset({"methods", "options"})
"""Settings that may differ between the rates of one table."""

FREE_IN_A_SUITE = (WHOLE_RUN - {"names", "preset", "shard"}) | PER_RATE | {"notes"}
"""Settings that change nothing about a suite's tasks or rules."""
