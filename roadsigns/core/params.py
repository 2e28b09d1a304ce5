"""Reading `params.yaml`. Defaults live in that file alone; the schemas only check it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from ruamel.yaml import YAML, YAMLError

from roadsigns.core.errors import UserError

Fraction = Annotated[float, Field(gt=0, le=1)]
Probability = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Auto = Literal["auto"]
Color = Literal["rgb", "gray"]
Precision = Literal["auto", "float32"]


class Section(BaseModel):
    """One section of `params.yaml`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


@dataclass(frozen=True)
class Needs:
    """What a model reads beyond its own section. A change to anything else passes it by."""

    augment: tuple[str, ...] = ()
    """Keys of the `augment` section."""
    features: tuple[str, ...] = ()
    reduce: bool = False

    def keys(self) -> list[str]:
        keys = [f"augment.{key}" for key in self.augment] + [f"extract.{name}" for name in self.features]
        return keys + ["reduce"] * self.reduce


class ModelSection(Section):
    """The params section of a model."""

    def needs(self) -> Needs:
        return Needs()


class ParamsFile:
    """`params.yaml`, parsed by the library that DVC uses, so that both see the same values."""

    def __init__(self, path: Path = Path("params.yaml"), title: str = "params.yaml") -> None:
        self._title = title
        try:
            self.values = YAML(typ="safe").load(path.read_bytes())
        except FileNotFoundError:
            raise UserError(
                f"{path} is missing. Run this in a project's folder; `roadsigns init` makes one."
            ) from None
        except YAMLError as error:
            raise UserError(f"{path} is not valid YAML. Correct it: {error}") from None

    def get(self, key: str, schema: Any) -> Any:
        """The value at a dotted `key`, checked against `schema`."""
        value = self.values
        for part in key.split("."):
            if not isinstance(value, dict) or part not in value:
                raise UserError(f"params.yaml has no `{key}`. Add it; see docs/parameters.md.")
            value = value[part]
        try:
            return TypeAdapter(schema).validate_python(value)
        except ValidationError as error:
            raise UserError(f"{self._title}: {_explain(error, key, schema)}.") from None

    def set(self, key: str, value: Any) -> None:
        """In memory only."""
        section, _, last = key.rpartition(".")
        (self.get(section, Any) if section else self.values)[last] = value

    def plain(self, key: str) -> Any:
        """The value at `key`, unchecked and as JSON would store it."""
        return json.loads(json.dumps(self.get(key, Any), default=str))

    def colors(self) -> list[Color]:
        return list(dict.fromkeys(self.get("colors", Annotated[list[Color], Field(min_length=1)])))

    def models(self) -> list[str]:
        return list(dict.fromkeys(self.get("models", Annotated[list[str], Field(min_length=1)])))

    def runs(self) -> list[str]:
        """The name of each model that is trained, such as `cnn-rgb`."""
        return [f"{model}-{color}" for model in self.models() for color in self.colors()]


def _explain(error: ValidationError, key: str, schema: Any) -> str:
    fields = getattr(schema, "model_fields", {})
    problems: dict[str, list[str]] = {}
    for fault in error.errors():
        name = f"{key}.{fault['loc'][0]}" if fields and fault["loc"] else key
        if fault["type"] == "extra_forbidden":
            known = fields[fault["loc"][0]].annotation.model_fields if len(fault["loc"]) > 1 else fields
            name = ".".join(map(str, [key, *fault["loc"]]))
            problems[f"`{name}` is unknown"] = [f"remove it, or use one of {', '.join(known)}"]
        elif fault["type"] == "missing":
            problems[f"`{name}` is incomplete"] = ["fill it in; see docs/parameters.md"]
        else:
            rule = fault["msg"].replace("Input should", "it should").removeprefix("Value error, ")
            problems.setdefault(f"`{name}` is {fault['input']!r}", []).append(rule)
    return "; ".join(f"{a}: {', or '.join(b)}" for a, b in problems.items())
