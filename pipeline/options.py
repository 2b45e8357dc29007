"""Typed options from ``NAME=VALUE`` text, for methods and formats."""

from collections.abc import Mapping
from enum import EnumType
from typing import Annotated, TypeVar, get_args

import msgspec

from pipeline.errors import InputError

Options = Mapping[str, str]
Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
T = TypeVar("T", bound=msgspec.Struct)


class NoOptions(msgspec.Struct):
    pass


def parse_options(options: Options, schema: type[T]) -> T:
    names = schema.__struct_fields__
    if unknown := sorted(set(options) - set(names)):
        offered = f"the options are {', '.join(names)}" if names else "this takes none"
        raise InputError(f"There is no option {unknown[0]}; {offered}.")
    try:
        return msgspec.convert(dict(options), schema, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"An option is wrong: {error}{_choices(options, schema)}.") from error


def _choices(options: Options, schema: type[T]) -> str:
    """Say what may be given, for an option that is one of a few words and was given another."""
    for field in msgspec.structs.fields(schema):
        for kind in (field.type, *get_args(field.type)):
            if isinstance(kind, EnumType) and field.name in options:
                words = list(map(str, kind.__members__.values()))
                if options[field.name] not in words:
                    return f"; choose from {', '.join(words)}"
    return ""
