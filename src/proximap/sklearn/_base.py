"""What the estimators share: validation, tags, the fitted map and `transform`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import validation

from proximap._data.coercion import as_table
from proximap._data.record import Map
from proximap._runtime.errors import (
    InputError,
    warn,
)
from proximap._runtime.types import Array
from proximap.sklearn._training import Training, own_measure


@contextmanager
def familiar_refusals(values: Any, precomputed: bool) -> Iterator[None]:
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


class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    metric: Any
    metric_params: Mapping[str, Any] | None

    def _metric(self) -> Any:
        return self.metric

    def __sklearn_tags__(self) -> Any:
        tags, metric = super().__sklearn_tags__(), self._metric()
        tags.input_tags.pairwise = tags.input_tags.positive_only = metric == "precomputed"
        tags.input_tags.allow_nan = metric == "nan_euclidean"
        tags.input_tags.sparse = own_measure(metric, self.metric_params or {}) is not None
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

    def _training_of(self, X: Any, refuses_gaps: bool = False) -> Training:
        if not isinstance(self.metric_params, Mapping | None):
            raise InputError(f"metric_params must be a dict or None, not {self.metric_params!r}.")
        values = self._validated(X, fitting=True, refuses_gaps=refuses_gaps)
        square = values.shape[0] == values.shape[1]
        if square and self._metric() != "precomputed" and not values.diagonal().any():
            warn(
                "X is a square matrix with a zero diagonal, and was taken as features. "
                "If it holds dissimilarities, give metric='precomputed'."
            )
        return Training(values, self._metric(), dict(self.metric_params or {}))

    def _keep(self, fit: Map, training: Training, X: Any) -> Self:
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
        with familiar_refusals(values, self._training.metric == "precomputed"):
            return self.map_.transform(self._training.comparable(values))
