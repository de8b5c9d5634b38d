"""scikit-learn's `MDS`, `ClassicalMDS` and `smacof`, fitted by proximap and able to `transform`."""

from proximap._runtime.errors import import_extra

import_extra("sklearn", "sklearn")

from proximap.sklearn._estimators import MDS, ClassicalMDS, smacof  # noqa: E402

__all__ = ["MDS", "ClassicalMDS", "smacof"]
