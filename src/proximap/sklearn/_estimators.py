"""The estimators and `smacof`: the parameters of scikit-learn, turned into ours."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs  # type: ignore[import-untyped]
from sklearn.utils import validation

import proximap as px
from proximap._analysis.procrustes import best_rotation, moved_map
from proximap._runtime.errors import (
    InputError,
    check_choice,
    check_count,
    quietly,
    warn,
)
from proximap._runtime.types import Array
from proximap._stress.search import automatic_starts
from proximap.sklearn._base import Estimator, familiar_refusals

Metric = str | Callable[..., float]

_FEW_STARTS = 6  # together about as many steps as one descent by majorisation takes


class ClassicalMDS(Estimator):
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
        with familiar_refusals(training.values, training.metric == "precomputed"):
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


class MDS(Estimator):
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
            familiar_refusals(training.values, training.metric == "precomputed"),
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
