"""Line plots in panels, drawn without pyplot so that no window or global state is touched."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# Okabe and Ito's colours, which colour-blind readers can tell apart. The markers help in grey print.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#999999", "#D55E00", "#000000")
_MARKERS = "os^vD<>P*"
_MOST_PANELS = 36


@dataclass(frozen=True, eq=False)
class Line:
    """`band` is the low and the high end of an interval at each x."""

    x: np.ndarray
    y: np.ndarray
    band: tuple[np.ndarray, np.ndarray] | None = None


Panels = Mapping[str, Mapping[str, Line]]


@contextmanager
def panels(file: Path, titles: Sequence[str], x_label: str, y_label: str) -> Iterator[list[Any]]:
    """Yield axes with these titles, then save them with one legend. An artist's `gid` is its label."""
    import matplotlib
    from matplotlib.figure import Figure

    # A dollar sign in a user's label must not start a formula.
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
        columns = min(len(titles), 3)
        rows = -(-len(titles) // columns)
        figure = Figure((0.4 + 4 * columns, 0.3 + 3.5 * rows), dpi=130, layout="constrained")
        axes = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
        for spare in axes[len(titles) :]:
            spare.remove()
        axes = axes[: len(titles)]
        for at, (panel, title) in enumerate(zip(axes, titles, strict=True)):
            panel.set(title=title, xlabel=x_label, ylabel="" if at % columns else y_label)
            panel.grid(alpha=0.25)
            panel.spines[["top", "right"]].set_visible(False)
        yield axes
        drawn = {one.get_gid(): one for panel in axes for one in panel.get_children() if one.get_gid()}
        legend = figure.legend(list(drawn.values()), list(drawn), loc="outside right upper", frameon=False)
        figure.set_figwidth(figure.get_figwidth() + legend.get_window_extent().width / figure.dpi)
        figure.savefig(file)


def draw_lines(file: Path, lines: Panels, x_label: str, y_label: str, logarithmic: str = "") -> None:
    """Draw `lines[panel][label]`. Each y is a share, and is shown in percent.

    `logarithmic` names the logarithmic axes: "", "x" or "xy".
    """
    from matplotlib.ticker import NullFormatter, StrMethodFormatter

    shown = dict(list(lines.items())[:_MOST_PANELS])
    labels = list(dict.fromkeys(label for panel in shown.values() for label in panel))
    with panels(file, list(shown), x_label, y_label) as axes:
        for panel, panel_lines in zip(axes, shown.values(), strict=True):
            for label, line in panel_lines.items():
                colour, marker = (
                    options[labels.index(label) % len(options)] for options in (COLOURS, _MARKERS)
                )
                every = None if len(line.x) <= 12 else 0.12
                panel.plot(
                    line.x, 100 * line.y, color=colour, marker=marker, ms=4, markevery=every, gid=label
                )
                if line.band:
                    panel.fill_between(
                        line.x, *(100 * edge for edge in line.band), color=colour, alpha=0.12, lw=0
                    )
            if "x" in logarithmic:
                panel.set_xscale("log")
            if "y" in logarithmic:
                # The axis is linear below 1%, so that a rate of zero can be shown.
                panel.set_yscale("symlog", linthresh=1, linscale=0.5)
                panel.set(ylim=(-0.05, 110), yticks=[0, 1, 2, 5, 10, 20, 50, 100])
            for axis in (panel.xaxis, panel.yaxis):
                axis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
