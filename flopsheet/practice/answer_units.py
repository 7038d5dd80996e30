"""The units that drills ask for, and reading an answer such as "about 48 GB per GPU" or "1/8"."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from costcore.base import display, units
from costcore.base.errors import InputError, quoted

_MAX_CHARS = 100
# Each pattern, and what replaces it before the unit is read.
_REWRITES = (
    (r"(?<=[\dk] )[ahb][12]00(?=s\b|[ -]h|$)", "GPU"),  # 48 H100s
    (
        r"\s*(/|\bper\b|\ban?\b|\beach\b|\bon each\b)\s*(used )?(gpu[ /-]?)?(hour|hr|h|gpu)?$",
        "",
    ),  # $6 an hour
    (r"\s*(per ?cent|pct)$", "%"),
)
_FILLER_WORDS = re.compile(
    r"(?i)^(about|roughly|around|approx\w*\.?|[~≈]|[a-z]?\s*=)\s*|"
    r"\s*((?<![a-z])(gpu([ -]?(hours?|hrs?|h))?|gpus|flops?|tokens|runs|requests|parameters|params|times)|[x×])$"
)
_FRACTION = re.compile(r"(\d+\.?\d*) ?/ ?(\d+\.?\d*)")
_CO2 = r"( ?(of )?co[2₂]e?)?"


class Unit(NamedTuple):
    """The unit of a drill's answer."""

    name: str
    kind: units.Kind
    show: Callable[[float], str]
    spellings: Mapping[
        str, float
    ] = {}  # patterns for this unit and related ones, each with its relative size
    scale: float = 1.0  # multiplies a number that is typed without a unit

    def parse(self, typed: str) -> float:
        """Return the value of a typed answer, or raise an InputError."""
        text, size = typed.strip()[:_MAX_CHARS].removesuffix("."), 1.0
        for pattern, replacement in _REWRITES:
            text = re.sub(f"(?i){pattern}", replacement, text)
        for spelling, relative_size in self.spellings.items():
            match = re.fullmatch(rf"(?i)(.*[\d. ])({spelling})", text)
            if match:
                text, size = match[1].strip(), relative_size
                break
        text = _FILLER_WORDS.sub("", text).strip()
        try:
            text = _FRACTION.sub(lambda match: f"{float(match[1]) / float(match[2]):.12f}", text)
            value = units.parse(text, self.kind)
        except (InputError, ZeroDivisionError):
            raise InputError(
                f"{quoted(typed)} is not understood. Answer in {self.name}, with a number like 460, 22k or 6e21."
            ) from None
        return value * size * (self.scale if text[-1].isdigit() else 1)


def count_unit(name: str, spellings: Mapping[str, float] | None = None) -> Unit:
    """Return a unit for a plain count, such as GPUs or tokens."""
    return Unit(name, "count", lambda value: f"{display.count(value)} {name}", spellings or {})


def _time_unit(name: str, hours: float) -> Unit:
    def show(value: float) -> str:
        """Return hours in this unit, however short or long the time is."""
        number = display.count(value / hours)
        return f"1 {name}" if number == "1" else f"{number} {name}s"

    return Unit(f"{name}s", "hours", show, scale=hours)


_PREFIXES = {"t|tera": 1e12, "p|peta": 1e15, "e|exa": 1e18, "z|zetta": 1e21, "y|yotta": 1e24}
FLOPS = Unit("FLOPs", "count", display.flops, {f"({name}) ?flops?": size for name, size in _PREFIXES.items()})
DOLLARS = Unit("dollars", "usd", display.usd)
DAYS = _time_unit("day", 24)
HOURS = _time_unit("hour", 1)
GPU_HOURS = Unit("GPU-hours", "count", display.gpu_hours, {"hours?|hrs?|h": 1, "gpu[ -]?days?": 24})
PERCENT = Unit("percent", "fraction", display.percent)
GIGABYTES = count_unit(
    "GB",
    {
        "gb?|gigs?|gigabytes?": 1,
        "gib": display.GIB / 1e9,
        "tb?|terabytes?": 1e3,
        "mb?|megabytes?": 1e-3,
        "bytes": 1e-9,
    },
)
KILOGRAMS = count_unit(
    "kg", {f"(kgs?|kilos?|kilograms?){_CO2}": 1, f"(t|tons?|tonnes?){_CO2}": 1e3, f"(g|grams?){_CO2}": 1e-3}
)
