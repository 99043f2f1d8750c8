"""Results that are worked out once, and kept with their owner."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, TypeVar

Result = TypeVar("Result")

if TYPE_CHECKING:
    lazy = cached_property
else:

    class lazy(cached_property):
        """Before Python 3.12, `cached_property` has one lock for all the instances of a class."""

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))


def remembered(function: Callable[..., Result]) -> Callable[..., Result]:
    """Keeps a function's results for as long as its first argument, which has a `memo`, lives."""

    @wraps(function)
    def recall(owner: Any, *keys: Any) -> Result:
        if (function, *keys) not in owner.memo:
            owner.memo[function, *keys] = function(owner, *keys)
        return owner.memo[function, *keys]

    return recall
