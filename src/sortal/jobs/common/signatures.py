"""Give a function the fields of a dataclass of options as its parameters."""

import inspect
from collections.abc import Callable
from dataclasses import MISSING
from functools import wraps
from inspect import Parameter
from typing import ParamSpec, TypeVar, cast

from sortal.jobs.common.mentions import respelling_errors
from sortal.jobs.common.options import Declared, declared

Fields = ParamSpec("Fields")
OptionsT = TypeVar("OptionsT")
Returned = TypeVar("Returned")


def takes(
    options_type: Callable[Fields, OptionsT],
) -> Callable[[Callable[[OptionsT], Returned]], Callable[Fields, Returned]]:
    """Type checkers see the fields through the ParamSpec, and `help` through `__signature__`."""

    def decorate(body: Callable[[OptionsT], Returned]) -> Callable[Fields, Returned]:
        signature = inspect.signature(body).replace(
            parameters=[_parameter(field) for field in declared(cast(type, options_type))]
        )

        @wraps(body)
        def function(*args: Fields.args, **kwargs: Fields.kwargs) -> Returned:
            signature.bind(*args, **kwargs)  # its errors do not speak of the dataclass
            with respelling_errors([*args, *kwargs.values()]):
                return body(options_type(*args, **kwargs))

        function.__signature__ = signature  # type: ignore[attr-defined]
        return function

    return decorate


def _parameter(field: Declared) -> Parameter:
    kind = Parameter.KEYWORD_ONLY if field.is_keyword_only else Parameter.POSITIONAL_OR_KEYWORD
    default = Parameter.empty if field.default is MISSING else field.default
    return Parameter(field.name, kind, default=default, annotation=field.type)
