"""Latitude and longitude, for great-circle distance and for maps aligned to places."""

import numpy as np

from proximap._runtime.types import Array

EARTH_RADIUS_KM = 6371.0088
LARGEST_DEGREES = (90, 360)


def on_unit_sphere(degrees: Array) -> Array:
    """Rows of latitude and longitude as x, y and z, with z toward the north pole."""
    latitude, longitude = np.radians(degrees[:, 0]), np.radians(degrees[:, 1] % 360)
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
