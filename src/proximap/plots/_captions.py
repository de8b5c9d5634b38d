"""What the charts and the report call a map's axes, its objects and its fit."""

from proximap._data import summary
from proximap._data.record import Map


def axis_titles(fit: Map) -> list[str]:
    names = summary.axis_names(fit.coordinates.shape[1])
    if fit.alignment is not None:
        given = fit.alignment.axes or ()
        return [*given, *names[len(given) :]]
    if fit.explained is None:
        return names
    about = "≈" if fit.explained_error else ""
    return [f"{name} ({about}{s:.1%})" for name, s in zip(names, fit.explained, strict=True)]


def objects_name(fit: Map) -> str:
    """What a legend calls the map's own objects, beside other layers."""
    return "Fitted objects" if fit.column_coordinates is None else "Rows"


def fit_in_words(fit: Map) -> str:
    parts = [] if fit.stress is None else [f"Stress-1 {summary.stress_in_words(fit)}"]
    if fit.explained_total is not None:
        parts.append(f"{'≈' * bool(fit.explained_error)}{fit.explained_total:.1%} explained")
    if fit.alignment is not None:
        parts.append(f"Procrustes disparity {fit.alignment.disparity:.3g}")
    return " · ".join(parts)
