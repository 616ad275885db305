"""What a configuration may set. A configuration is a dictionary in which an absent name means the default."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Configuration = Mapping[str, Any]


@dataclass(frozen=True)
class Parameter:
    """An "enum", a "permutation" or a "subset" has `values`, and a subset is written as words with spaces between.

    An "integer", a "log_integer" or a "float" has `min` and `max`.
    """

    name: str
    kind: str
    default: Any = None
    values: list[Any] | None = None
    min: float | None = None
    max: float | None = None
    cheap: bool = False  # Changing it does not run the optimiser again.
    description: str | None = None


class Parameters:
    """An environment's parameters, in order and by name."""

    def __init__(self, about: dict[str, Any], ask: Callable[..., Any]) -> None:
        self._listed = [Parameter(**fields) for fields in about["listed"]]
        self._by_name = {parameter.name: parameter for parameter in self._listed}
        self._printed: str = about["printed"]
        self._ask = ask
        self.portfolio: list[dict[str, Any]] = about["portfolio"]  # Known to do well, best first.
        self.priors: dict[str, float] = about["priors"]  # How much a "name=value" tends to pay.
        self.units: list[str] = about["units"]  # Those of an image that take settings, as "@UNIT:NAME".

    def __iter__(self) -> Iterator[Parameter]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)

    def __contains__(self, key: str | Parameter) -> bool:
        return self.find(key) is not None if isinstance(key, str) else key in self._listed

    def __getitem__(self, key: int | str) -> Parameter:
        if not isinstance(key, str):
            return self._listed[key]
        if parameter := self.find(key):
            return parameter
        raise KeyError(key)

    def __str__(self) -> str:
        return self._printed

    def find(self, name: str) -> Parameter | None:
        """The parameter of this name, even if it is one of those that are too many to list."""
        if name in self._by_name:
            return self._by_name[name]
        fields = self._ask("find_parameter", name=name)
        return Parameter(**fields) if fields else None

    def configuration(self, *settings: Configuration) -> dict[str, Any]:
        """The defaults, then each of these in turn. It checks nothing."""
        merged = {name: value for each in settings for name, value in each.items()}
        known = self._by_name
        return {name: value for name, value in merged.items() if name not in known or value != known[name].default}

    def complete(self, configuration: Configuration) -> dict[str, Any]:
        """Every listed parameter's value, defaults included."""
        return {parameter.name: parameter.default for parameter in self} | dict(configuration)

    def allows(self, configuration: Configuration) -> bool:
        """Whether the environment's constraints all hold."""
        return bool(self._ask("allows", configuration=configuration))
