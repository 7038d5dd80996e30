"""Requests for compute: their review, their decision, and their launches."""

from collections.abc import Mapping
from types import MappingProxyType

from costcore.base.errors import InputError


class RejectedError(InputError):
    """The input is valid, but the answer is no: a blocking finding, or a launch that does not fit."""

    fields: Mapping[str, object] = MappingProxyType({})  # the JSON fields to print with the error
