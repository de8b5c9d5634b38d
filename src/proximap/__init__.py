"""Multidimensional scaling: from distances or features to a map."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name is imported on first use, so that `import proximap` loads no heavy library.
if TYPE_CHECKING:
    from proximap import plots as plots
    from proximap._analysis.anosim import anosim as anosim
    from proximap._analysis.dbrda import dbrda as dbrda
    from proximap._analysis.dispersion import dispersion as dispersion
    from proximap._analysis.mantel import mantel as mantel
    from proximap._analysis.permanova import permanova as permanova
    from proximap._analysis.procrustes import align as align
    from proximap._analysis.scores import feature_scores as feature_scores
    from proximap._analysis.stability import bootstrap as bootstrap
    from proximap._analysis.stability import jackknife as jackknife
    from proximap._analysis.stability import permuted_stress as permuted_stress
    from proximap._analysis.variables import fit_variables as fit_variables
    from proximap._data.matrix import Matrix as Matrix
    from proximap._data.record import Map as Map
    from proximap._data.record import Placement as Placement
    from proximap._data.table import Table as Table
    from proximap._formats.reading import read as read
    from proximap._formats.saved_map import load as load
    from proximap._formats.writing import write as write
    from proximap._measures.similarities import from_similarities as from_similarities
    from proximap._methods.classical import classical as classical
    from proximap._methods.distances import distances as distances
    from proximap._methods.geometry import check as check
    from proximap._methods.geometry import inner_products as inner_products
    from proximap._methods.individual import individual as individual
    from proximap._methods.scoring import stress as stress
    from proximap._methods.scoring import stress_by_dimension as stress_by_dimension
    from proximap._methods.stress import metric as metric
    from proximap._methods.stress import nonmetric as nonmetric
    from proximap._methods.stress import sammon as sammon
    from proximap._methods.unfold import unfold as unfold
    from proximap._report import report as report
    from proximap._runtime.errors import InputError as InputError
    from proximap._runtime.errors import ProximapWarning as ProximapWarning
    from proximap._stress.constraints import Fixed as Fixed
    from proximap._stress.constraints import Linear as Linear
    from proximap._stress.constraints import Sphere as Sphere
    from proximap.plots import plot as plot

_EXPORTS = {
    "_analysis.anosim": ["anosim"],
    "_analysis.dbrda": ["dbrda"],
    "_analysis.dispersion": ["dispersion"],
    "_analysis.mantel": ["mantel"],
    "_analysis.permanova": ["permanova"],
    "_analysis.procrustes": ["align"],
    "_analysis.scores": ["feature_scores"],
    "_analysis.stability": ["bootstrap", "jackknife", "permuted_stress"],
    "_analysis.variables": ["fit_variables"],
    "_data.matrix": ["Matrix"],
    "_data.record": ["Map", "Placement"],
    "_data.table": ["Table"],
    "_formats.reading": ["read"],
    "_formats.saved_map": ["load"],
    "_formats.writing": ["write"],
    "_measures.similarities": ["from_similarities"],
    "_methods.classical": ["classical"],
    "_methods.distances": ["distances"],
    "_methods.geometry": ["check", "inner_products"],
    "_methods.individual": ["individual"],
    "_methods.scoring": ["stress", "stress_by_dimension"],
    "_methods.stress": ["metric", "nonmetric", "sammon"],
    "_methods.unfold": ["unfold"],
    "_report": ["report"],
    "_runtime.errors": ["InputError", "ProximapWarning"],
    "_stress.constraints": ["Fixed", "Linear", "Sphere"],
    "plots": ["plot"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("plots", "sklearn"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "plots"]
