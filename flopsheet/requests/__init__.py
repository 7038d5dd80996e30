"""Requests for compute: their review, their decision, and their launches."""

from collections.abc import Mapping
from types import MappingProxyType

from costcore.base.errors import InputError


class RefusedError(InputError):
    """The input is sound, and the answer is no: a blocking finding, or a launch with no room."""

    fields: Mapping[str, object] = MappingProxyType({})  # what a script is told beside it
