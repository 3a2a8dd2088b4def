"""What a model is made of."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self

from nsmfast._base.names import check_names
from nsmfast._engine import Engine, Finish
from nsmfast._model.calibration import Calibration
from nsmfast._model.geometry import Geometry
from nsmfast._model.output import Output
from nsmfast._model.samples import Samples
from nsmfast._model.settings import NAMES, Settings

GEOMETRY_ARGUMENTS = ("p", "exponent", "weights", "baseline", "origin")


@dataclass(frozen=True)
class Parts:
    """Samples and settings, and the engine that answers for them."""

    samples: Samples
    settings: Settings
    engine: Engine

    @classmethod
    def of(cls, samples: Samples, settings: Settings, like: Engine | None = None) -> Self:
        """Join samples and settings. Whether the data allow the constants is not checked."""
        geometry = samples.geometry
        finish = Finish(
            settings.rules,
            samples.magnitudes,
            settings.domain,
            geometry.metrics,
            geometry.width,
            geometry.p,
            geometry.exponent,
        )
        engine = Engine(
            samples.index,
            finish,
            settings.method,
            samples.output_shape,
            samples.input_names,
            like=like,
        )
        return cls(samples, settings, engine)

    @property
    def geometry(self) -> Geometry:
        """The norm, the weights and the baseline."""
        return self.samples.geometry

    def output(self, number: int) -> Output:
        """Return the view of one output."""
        return Output(self.samples, number, self.settings.rules[number])

    @property
    def outputs(self) -> list[Output]:
        """The view of each output."""
        return [self.output(number) for number in range(self.geometry.outputs)]

    def for_measurements(self, floor: Any, ceiling: Any) -> tuple[Any, Any]:
        """Widen bounds by the noise of a new measurement, in place."""
        noise = self.samples.per_output(self.settings.bound_noise)
        floor -= noise
        ceiling += noise
        return floor, ceiling

    def arguments(self) -> dict[str, Any]:
        """Return the keywords of `NSM` that would build these again, but for the names."""
        geometry = {name: getattr(self.geometry, name) for name in GEOMETRY_ARGUMENTS}
        return {"X": self.samples.X, "y": self.samples.y, **geometry, **self.settings.given}

    def state(self) -> dict[str, Any]:
        """Return what a file or a pickle keeps."""
        samples = self.samples
        names = {"input_names": samples.input_names, "output_names": samples.output_names}
        return self.arguments() | names

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Build the index again. The data were checked, or not, when the model was made."""
        geometry = {name: state[name] for name in GEOMETRY_ARGUMENTS}
        samples = Samples.from_arguments(state["X"], state["y"], **geometry, any_shape=True)
        check_names("input_names", state["input_names"], samples.geometry.inputs)
        check_names("output_names", state["output_names"], samples.geometry.outputs)
        settings = Settings.checked(samples, **{name: state[name] for name in NAMES})
        return cls.of(samples.renamed(state["input_names"], state["output_names"]), settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parts.from_state, (self.state(),)


class Report(Protocol):
    """What a model needs of the report that it carries."""

    def state(self) -> dict[str, Any]:
        """Return what a file keeps."""


class Assembled:
    """Holds a model's parts, and what a fit measured. The public methods are `NSM`'s."""

    __slots__ = ("__weakref__", "_calibration", "_parts", "_point", "_report")

    def __init__(
        self, parts: Parts, report: Report | None, calibration: Calibration | None = None
    ) -> None:
        self._parts, self._report, self._calibration = parts, report, calibration
        self._point = parts.engine.point  # a real-time loop should not pay for the way there

    @property
    def report(self) -> Any:
        """The report of `fit` or `approximate`. None for any other model, derived ones too."""
        return self._report

    def __sizeof__(self) -> int:
        return self._parts.samples.nbytes


def parts_of(model: Assembled) -> Parts:
    """Return all that other folders may know of a model."""
    return model._parts  # noqa: SLF001 - the one door, which keeps the parts out of users' sight


def calibration_of(model: Assembled) -> Calibration | None:
    """Return what a model's intervals rest on, if it has any."""
    return model._calibration  # noqa: SLF001 - as for the parts
