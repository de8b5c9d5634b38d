"""scikit-learn's `MDS`, `ClassicalMDS` and `smacof`, fitted by proximap and able to `transform`."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

import proximap as px
from proximap._analysis.procrustes import best_rotation, moved_map
from proximap._data.coercion import as_table
from proximap._data.record import Map
from proximap._measures.choice import LARGEST_P
from proximap._measures.names import measure_name
from proximap._measures.recipes import RECIPES
from proximap._runtime.errors import (
    InputError,
    check_choice,
    check_count,
    import_extra,
    quietly,
    warn,
)
from proximap._runtime.memory import require_memory
from proximap._runtime.types import Array
from proximap._stress.search import automatic_starts

import_extra("sklearn", "sklearn")

from joblib import effective_n_jobs  # type: ignore[import-untyped]  # noqa: E402
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin  # noqa: E402
from sklearn.metrics import pairwise_distances  # noqa: E402
from sklearn.utils import validation  # noqa: E402

__all__ = ["MDS", "ClassicalMDS", "smacof"]

Metric = str | Callable[..., float]

_FEW_STARTS = 6  # together about as many steps as one descent by majorisation takes


def _own_measure(metric: Any, options: Mapping[str, Any]) -> dict[str, Any] | None:
    """proximap's arguments for a metric, or `None` if only scikit-learn can compute it."""
    if callable(metric):
        return {"distance": partial(metric, **options)}
    try:
        name = measure_name(metric)
    except InputError:
        return None
    in_radians, high_power = metric == "haversine", LARGEST_P < (options.get("p") or 0) < math.inf
    if in_radians or high_power or not set(options) <= set(RECIPES[name].options):
        return None
    return {"distance": name, "distance_options": options}


@dataclass(frozen=True, eq=False)
class _Training:
    """The fitted input itself, not a copy, and how it is measured."""

    values: Any
    metric: Any
    options: Mapping[str, Any]

    @cached_property
    def measure(self) -> dict[str, Any] | None:
        return _own_measure(self.metric, self.options)

    @cached_property
    def matrix(self) -> Any:
        if self.metric == "precomputed":
            return self.values
        n = self.values.shape[0]
        remedy = (
            "Fit a metric that proximap computes itself, and leave dissimilarity_matrix_ alone."
        )
        require_memory(12 * n * n, f"The dissimilarity matrix of {n:,} samples", remedy)
        if self.measure is None:
            return pairwise_distances(self.values, metric=self.metric, **self.options)
        return px.distances(self.values, **self.measure).to_numpy()

    def fitted(self, method: Callable[..., Map], k: int, **options: Any) -> Map:
        data = self.matrix if self.measure is None else self.values
        if self.metric == "precomputed" and data.shape[0] != data.shape[1]:
            raise InputError(f"A precomputed matrix must be square, not of shape {data.shape}.")
        return method(data, k, **self.measure or {}, **options)

    def comparable(self, new: Any) -> Any:
        """New samples in the form that the map takes."""
        if self.measure is not None or self.metric == "precomputed":
            return new
        return pairwise_distances(new, self.values, metric=self.metric, **self.options)


@contextmanager
def _familiar_refusals(values: Any, precomputed: bool) -> Iterator[None]:
    """Lead a refusal with scikit-learn's words. Its checks would cost every good fit a pass."""
    try:
        yield
    except InputError as refusal:
        try:
            validation.assert_all_finite(values, input_name="X")
            if precomputed:
                validation.check_non_negative(values, "a precomputed metric")
        except ValueError as familiar:
            raise InputError(f"{familiar} {refusal}") from None
        raise


class _Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    metric: Any
    metric_params: Mapping[str, Any] | None

    def _metric(self) -> Any:
        return self.metric

    def __sklearn_tags__(self) -> Any:
        tags, metric = super().__sklearn_tags__(), self._metric()
        tags.input_tags.pairwise = tags.input_tags.positive_only = metric == "precomputed"
        tags.input_tags.allow_nan = metric == "nan_euclidean"
        tags.input_tags.sparse = _own_measure(metric, self.metric_params or {}) is not None
        return tags

    def __dir__(self) -> list[str]:
        # The base class and the notebook display read every attribute that is listed here.
        return [name for name in object.__dir__(self) if name != "dissimilarity_matrix_"]

    def _validated(self, X: Any, *, fitting: bool, refuses_gaps: bool = False) -> Any:
        """`refuses_gaps` says that the method will find any NaN in a matrix by itself."""
        metric, tags = self._metric(), self.__sklearn_tags__().input_tags
        checked_later = (tags.sparse and not callable(metric)) or (refuses_gaps and tags.pairwise)
        return validation.validate_data(
            self,
            X,
            reset=fitting,
            accept_sparse="csr" if tags.sparse else False,
            ensure_all_finite=not (checked_later or tags.allow_nan),
            ensure_min_samples=2 if fitting else 1,
        )

    def _training_of(self, X: Any, refuses_gaps: bool = False) -> _Training:
        if not isinstance(self.metric_params, Mapping | None):
            raise InputError(f"metric_params must be a dict or None, not {self.metric_params!r}.")
        values = self._validated(X, fitting=True, refuses_gaps=refuses_gaps)
        square = values.shape[0] == values.shape[1]
        if square and self._metric() != "precomputed" and not values.diagonal().any():
            warn(
                "X is a square matrix with a zero diagonal, and was taken as features. "
                "If it holds dissimilarities, give metric='precomputed'."
            )
        return _Training(values, self._metric(), dict(self.metric_params or {}))

    def _keep(self, fit: Map, training: _Training, X: Any) -> Self:
        if hasattr(X, "iloc"):
            with suppress(InputError):  # scikit-learn allows an index with repeats
                fit = replace(fit, labels=as_table(X.iloc[:, :0]).labels, index=X.index)
        self.map_, self.embedding_, self._training = fit, fit.coordinates, training
        self._n_features_out = fit.coordinates.shape[1]
        return self

    @property
    def dissimilarity_matrix_(self) -> Array:
        """The n × n dissimilarities of the fitted samples, computed when first asked for."""
        validation.check_is_fitted(self, "map_")
        return np.asarray(self._training.matrix)

    def transform(self, X: Any) -> Array:
        """Place new samples on the fitted map, which stays as it is.

        Args:
            X: Features or, under `"precomputed"`, dissimilarities to the fitted samples.
        """
        validation.check_is_fitted(self, "map_")
        values = self._validated(X, fitting=False)
        with _familiar_refusals(values, self._training.metric == "precomputed"):
            return self.map_.transform(self._training.comparable(values))


class ClassicalMDS(_Estimator):
    """Classical scaling, with the parameters of `sklearn.manifold.ClassicalMDS`.

    Attributes:
        embedding_: The n × k coordinates. The largest entry of each axis is positive.
        eigenvalues_: One for each axis.
        map_: The full record, a `px.Map`.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        metric: Metric = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
    ) -> None:
        self.n_components = n_components
        self.metric = metric
        self.metric_params = metric_params

    def fit(self, X: Any, y: Any = None) -> Self:
        """Map the rows of `X`: features, or dissimilarities under `metric="precomputed"`."""
        k = check_count("n_components", self.n_components)
        training = self._training_of(X, refuses_gaps=True)
        spanned = min(k, training.values.shape[0] - 1)
        with _familiar_refusals(training.values, training.metric == "precomputed"):
            fit = training.fitted(px.classical, spanned)
        signs = [-1.0 if axis[np.abs(axis).argmax()] < 0 else 1.0 for axis in fit.coordinates.T]
        self.eigenvalues_ = np.pad(np.asarray(fit.eigenvalues), (0, k - spanned))
        fit = replace(
            moved_map(fit, 1.0, np.diag(signs) @ np.eye(spanned, k), np.zeros(k)),
            eigenvalues=self.eigenvalues_,
            explained=np.pad(np.asarray(fit.explained), (0, k - spanned)),
            spectrum=fit.spectrum,
        )
        return self._keep(fit, training, X)

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Fit, and return `embedding_`."""
        return self.fit(X).embedding_


class MDS(_Estimator):
    """Metric or non-metric scaling, with the parameters of `sklearn.manifold.MDS`.

    Attributes:
        embedding_: The n × k coordinates. Non-metric disparities have a mean square of 1.
        stress_: Σ(d − d̂)² over the pairs or, when normalised, the root of that over Σd².
        n_iter_: The steps of the best descent.
        map_: The full record, a `px.Map`.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        metric_mds: bool = True,
        n_init: int = 1,
        init: str = "classical_mds",
        max_iter: int = 300,
        verbose: int = 0,
        eps: float = 1e-6,
        n_jobs: int | None = None,
        random_state: Any = None,
        dissimilarity: str = "deprecated",
        metric: Metric | bool = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        normalized_stress: bool | str = "auto",
    ) -> None:
        self.n_components = n_components
        self.metric_mds = metric_mds
        self.n_init = n_init
        self.init = init
        self.max_iter = max_iter
        self.verbose = verbose
        self.eps = eps
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.dissimilarity = dissimilarity
        self.metric = metric
        self.metric_params = metric_params
        self.normalized_stress = normalized_stress

    def _metric(self) -> Any:
        if self.dissimilarity != "deprecated":
            return self.dissimilarity
        return "euclidean" if isinstance(self.metric, bool) else self.metric

    def _switches(self) -> tuple[bool, bool]:
        """Whether the scaling is metric, and whether its stress is normalised."""
        check_choice(
            "dissimilarity", self.dissimilarity, ["euclidean", "precomputed", "deprecated"]
        )
        if self.dissimilarity != "deprecated" and self.metric not in (True, False, "euclidean"):
            raise InputError("Both `dissimilarity` and `metric` are given. Give only `metric`.")
        is_metric = self.metric if isinstance(self.metric, bool) else self.metric_mds
        normalized = not is_metric if self.normalized_stress == "auto" else self.normalized_stress
        for name, value in ("metric_mds", is_metric), ("normalized_stress", normalized):
            if not isinstance(value, bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {value!r}.")
        return bool(is_metric), bool(normalized)

    def _search_options(self, n: int, start: Array | None) -> dict[str, Any]:
        check_choice("init", self.init, ["classical_mds", "random", "warn"])
        if not (isinstance(self.eps, int | float | np.number) and self.eps >= 0):
            raise InputError(f"eps must be a number that is not negative, not {self.eps!r}.")
        asked = 1 if self.n_init == "warn" else check_count("n_init", self.n_init)  # type: ignore[comparison-overlap]
        few = min(_FEW_STARTS, automatic_starts(math.comb(n, 2)))
        if start is not None and asked != 1:
            warn(f"Explicit initial positions give one descent, so n_init={asked} is ignored.")
        seed = 0
        if self.random_state is not None or self.init == "random":
            seed = int(validation.check_random_state(self.random_state).randint(2**31 - 1))
        named = "random" if self.init == "random" else "classical"
        return {
            "init": named if start is None else start,
            # On large inputs "auto" is one start, or a few among the landmarks.
            "starts": "auto" if start is not None or asked == few == 1 else max(asked, few),
            # scikit-learn's gain is a share of Σd² / 2, ours of the far smaller stress.
            "tol": 10 * self.eps,
            "max_iter": check_count("max_iter", self.max_iter),
            "seed": seed,
            "threads": None if self.n_jobs is None else effective_n_jobs(self.n_jobs),
            "progress": bool(self.verbose),
        }

    def fit(self, X: Any, y: Any = None, init: Any = None) -> Self:
        """Map the rows of `X`: features, or dissimilarities under `metric="precomputed"`.

        Args:
            X: The samples.
            y: Ignored.
            init: Coordinates to descend from, once. They decide the number of axes, and the
                result is turned to face as they do.
        """
        is_metric, normalized = self._switches()
        training = self._training_of(X)
        n, k = training.values.shape[0], check_count("n_components", self.n_components)
        start = None
        if init is not None:
            init = validation.check_array(init, dtype=np.float64, input_name="init")
            start = init = init - init.mean(axis=0)
            if (k := init.shape[1]) >= n:
                start = init @ np.linalg.svd(init)[2][: n - 1].T
        method = px.metric if is_metric else partial(px.nonmetric, ties="secondary")
        with (
            _familiar_refusals(training.values, training.metric == "precomputed"),
            quietly("The best solution was found only once"),
        ):
            fit = training.fitted(method, min(k, n - 1), **self._search_options(n, start))

        # At the best size for fixed disparities, Σ(d - d̂)² = s² Σd̂² and Σd² = (1 - s²) Σd̂², where
        # s is Kruskal's stress. And Σd² is n² times the variance, so no pair is visited.
        assert fit.stress is not None
        kept, pairs = 1 - fit.stress**2, math.comb(n, 2)
        size = n * math.sqrt(sum(axis.var() for axis in fit.coordinates.T))
        scale = 1.0 if is_metric else math.sqrt(kept * pairs) / size
        ratio = fit.stress / math.sqrt(kept)
        self.stress_ = ratio if normalized else (ratio * size * scale) ** 2
        self.n_iter_ = max(fit.iterations or 0, 1)
        turn = np.eye(min(k, n - 1), k)
        if init is not None:
            turn = turn @ best_rotation(fit.coordinates @ turn, init)[0]
        return self._keep(moved_map(fit, scale, turn, np.zeros(k)), training, X)

    def fit_transform(self, X: Any, y: Any = None, init: Any = None) -> Array:
        """Fit, and return `embedding_`."""
        return self.fit(X, init=init).embedding_


def smacof(
    dissimilarities: Any,
    *,
    metric: bool = True,
    n_components: int = 2,
    init: Any = None,
    n_init: int = 1,
    n_jobs: int | None = None,
    max_iter: int = 300,
    verbose: int = 0,
    eps: float = 1e-6,
    random_state: Any = None,
    return_n_iter: bool = False,
    normalized_stress: bool | str = "auto",
) -> tuple[Any, ...]:
    """Scale a square matrix, with the parameters of `sklearn.manifold.smacof`.

    Returns:
        The `embedding_` and `stress_` of `MDS`, and its `n_iter_` if `return_n_iter` is set.
    """
    fit = MDS(
        n_components,
        metric_mds=metric,
        n_init=n_init,
        max_iter=max_iter,
        verbose=verbose,
        eps=eps,
        n_jobs=n_jobs,
        random_state=random_state,
        metric="precomputed",
        normalized_stress=normalized_stress,
    ).fit(dissimilarities, init=init)
    return (fit.embedding_, fit.stress_, fit.n_iter_)[: 3 if return_n_iter else 2]
