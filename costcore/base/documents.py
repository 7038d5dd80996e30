"""Frozen, validated input models, and saving them as JSON files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Input, Quantity

FORMAT_VERSION = 3
MAX_DOCUMENT_BYTES = 5_000_000

# An old format's defaults: for each object, by its dotted path, the fields that it may leave out.
# A field that is not listed was empty.
FrozenDefaults = dict[str, dict[str, Any]]


class Inputs(BaseModel):
    """A frozen set of inputs that is always valid. Create one with `build`, and change it with `edit`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def build(cls, /, **fields: Any) -> Self:
        """Return a validated instance, or raise one InputError that names the first bad field."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise _first_problem(error) from None

    def edit(self, /, **changes: Any) -> Self:
        """Return a copy with these changes. Unlike `model_copy`, this validates."""
        return self.build(**{**dict(self), **changes})

    @classmethod
    def declared(cls, field: str) -> Input:
        """Return a field's declaration: its label, help and bounds."""
        for item in cls.model_fields[field].metadata:
            if isinstance(item, Input):
                return item
        raise TypeError(f"{cls.__name__}.{field} is not annotated with a Quantity, a Choice or a Text.")

    @classmethod
    def declared_fields(cls) -> list[str]:
        """Return the names of the fields that have a declaration, and so a widget or a flag."""
        fields = cls.model_fields.items()
        return [name for name, field in fields if any(isinstance(item, Input) for item in field.metadata)]

    @classmethod
    def read_field(cls, field: str, value: Any) -> Any:
        """Return one value as the field declares it, or raise an InputError that names the field."""
        if value is None or field not in cls.declared_fields():
            return value
        try:
            return cls.declared(field).read(value)
        except InputError as error:
            raise InputError(str(error), field) from None

    @classmethod
    def quantity(cls, field: str) -> Quantity:
        """Return the declaration of a numeric field."""
        declared = cls.declared(field)
        assert isinstance(declared, Quantity)
        return declared


class Document(Inputs):
    """Inputs that users save in a file. They carry a format version, and old versions are migrated on load."""

    noun: ClassVar[str]
    version: int = FORMAT_VERSION

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or "version" not in fields:
            return fields
        version = check_version(fields["version"], cls.noun)
        if version <= 1:
            fields = cls.from_format_1(fields)
        if version <= 2:
            fields = cls.from_format_2(fields)
        return {**fields, "version": FORMAT_VERSION}

    @classmethod
    def from_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Return the fields of a format 1 file, converted to format 2."""
        return stored

    @classmethod
    def from_format_2(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Return the fields of a format 2 file, converted to the current format."""
        return stored

    def to_json(self) -> str:
        """Return the contents of the file to save."""
        fields = {"kind": self.noun, **self.model_dump(mode="json", exclude_none=True)}
        return json.dumps(fields, indent=2, ensure_ascii=False) + "\n"

    @classmethod
    def from_json(cls, text: str, name: str = "The file") -> Self:
        """Return the document in a saved file. `name` is the file's name in error messages."""
        check_size(len(text), name, MAX_DOCUMENT_BYTES)
        fields = parse_json(text, name)
        if not isinstance(fields, dict):
            raise InputError(f"{name} is not a {cls.noun} file: it must contain one JSON object.")
        if "model_type" in fields:
            raise InputError(f"{name} is a model's config, where a {cls.noun} file is needed.", "model")
        kind = str(fields.pop("kind", cls.noun)).strip().lower()
        if kind != cls.noun:
            raise InputError(f"{name} is a {quoted(kind)} file, where a {cls.noun} file is needed.")
        try:
            # A file written by hand may name no version, which means format 1.
            return cls.build(**{"version": 1, **fields})
        except InputError as error:
            place = f", field {error.field}" if error.field else ""
            raise InputError(f"{name}{place}: {error}") from None


def check_size(size: int, name: str, limit: int) -> None:
    """Raise an InputError if a file's size in bytes is over the limit."""
    if size > limit:
        raise InputError(f"{name} is larger than the limit of {limit / 1e6:,g} MB for this kind of file.")


def parse_json(text: str, name: str) -> Any:
    """Return the parsed JSON, or raise an InputError that names the file and line."""
    with reporting_bad_json(name):
        return json.loads(text)


@contextmanager
def reporting_bad_json(name: str) -> Iterator[None]:
    """Turn the JSON parser's errors in this block into an InputError that names the file."""
    try:
        yield
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg})."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(f"{name} is nested too deeply, or has a number that is too long.") from None


def check_version(version: object, noun: str) -> int:
    """Return a stored format version as a number, or raise an InputError if it is unknown."""
    for known in range(1, FORMAT_VERSION + 1):
        if version in (known, str(known)):
            return known
    raise InputError(
        f"This {noun} has format version {quoted(version)}, and this Flopsheet reads up to version "
        f"{FORMAT_VERSION}. If a newer Flopsheet made it, upgrade."
    )


def with_defaults(stored: dict[str, Any], frozen: FrozenDefaults, path: str = "") -> dict[str, Any]:
    """Return stored fields with an old format's defaults filled in, at every level.

    A value of the wrong type is left as it is, for validation to report.
    """
    fields = {**frozen[path], **stored}
    for name, value in fields.items():
        child_path = f"{path}.{name}".lstrip(".")
        if child_path in frozen:
            fields[name] = _child_with_defaults(value, frozen, child_path)
    return fields


def _child_with_defaults(value: Any, frozen: FrozenDefaults, path: str) -> Any:
    if isinstance(value, dict):
        return with_defaults(value, frozen, path)
    if isinstance(value, list):
        return [_child_with_defaults(item, frozen, path) for item in value]
    return value


def _first_problem(error: ValidationError) -> InputError:
    """Return pydantic's first error as an InputError."""
    problem = error.errors(include_url=False)[0]
    path = [str(part) for part in problem["loc"]]
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        if cause.field and cause.field not in path[-1:]:
            path.append(cause.field)
        return InputError(str(cause), ".".join(path) or None)
    field = ".".join(path)
    if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        reason = "is not a known field"
    elif problem["type"] == "missing" or problem["input"] is None:
        reason = "is required"
    else:
        reason = f"is wrong: {problem['msg'].lower()}"
    return InputError(f"{quoted(field)} {reason}.", field)
