"""report.html: one page, with no script and no other file, that shows how a run went."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..arrays import Floats, Integers, Mask
from ..detection import ENSEMBLE
from ..settings import Settings
from ..settings.loading import changes
from .history import History, View
from .metrics import Hypotheses, judge, precision_recall, reliability
from .paths import Paths
from .plots import Plot, data_url, segments_path

_MEMBER_STYLES = 6
_INLIERS_DRAWN = 25  # more would hide the pictures
_CLOSURES_DRAWN = 120  # on the uncorrected path, where more would hide it
_WRONG_LISTED = 30


@dataclass(frozen=True)
class Pair:
    """A `View` as the template draws it: two pictures, each `width` by `height`, and lines between them."""

    view: View
    verdict: str
    now: str
    then: str
    width: int
    height: int
    lines: str


def write_report(
    path: Path,
    title: str,
    figures: Mapping[str, str],
    history: History,
    paths: Paths,
    labels: Integers | None,
    tolerance: int,
    settings: Settings,
) -> None:
    """Write the page. With `labels` (n, 2) of frame and match, it also judges the run."""
    hypotheses = history.hypotheses()
    verdicts: dict[int, str] = {}
    judged: list[Plot] = []
    if labels is not None:
        right, wrong = judge(hypotheses, labels, tolerance)
        for verdict, chosen in (("right", right), ("wrong", wrong)):
            verdicts |= dict.fromkeys(hypotheses.frames[chosen & hypotheses.accepted].tolist(), verdict)
        if len(labels):
            probabilities = np.array(history.probabilities)[right | wrong]
            judged = [_curves(history, labels, tolerance), _reliability(probabilities, right[right | wrong])]

    pages = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("report.html").render(
        title=title,
        figures=figures,
        metric=paths.metric,
        paths=_paths(paths, history, hypotheses),
        judged=judged,
        posteriors=_posteriors(history, hypotheses, labels),
        timeline=_timeline(history, hypotheses, verdicts),
        pairs=[_pair(view, verdicts.get(view.frame, "")) for view in history.views()],
        wrong=[frame for frame, verdict in verdicts.items() if verdict == "wrong"],
        wrong_listed=_WRONG_LISTED,
        session=history.session,
        reasons=history.reasons.most_common(),
        settings=changes(settings),
    )
    path.write_text(page, encoding="utf-8", errors="replace")  # a file's name need not be text


def _paths(paths: Paths, history: History, hypotheses: Hypotheses) -> list[Plot]:
    """Before and after correction, at one scale. A map that was continued is drawn under the corrected path."""
    if len(paths.corrected.poses) == 0 or len(paths.odometry.poses) == 0:
        return []
    unit, note = ("m", "") if paths.metric else ("", " (not to scale)")
    before = "Odometry" if paths.metric else "Image motion"
    drawn = (paths.odometry, "odometry", before), (paths.corrected, "corrected", "Corrected path")
    reach = np.max([np.ptp(trajectory.poses[:, :2], axis=0) for trajectory, _, _ in drawn], axis=0) / 2
    plots = []
    for trajectory, style, name in drawn:
        points = trajectory.poses[:, :2]
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        plot = Plot.around(name + note, unit, np.array([middle - reach, middle + reach]))
        if trajectory is paths.corrected:
            if history.session:
                plot.dots(paths.keyframes[:, :2], "guide", "the map's keyframes")
            plot.segments(paths.closures, "closure closed", "closures")
        else:
            closed = np.column_stack([hypotheses.frames, hypotheses.matches])[hypotheses.accepted & ~hypotheses.foreign]
            ends = np.array(history.stamps)[closed[:: len(closed) // _CLOSURES_DRAWN + 1]]
            plot.segments(trajectory.at(ends)[..., :2], "closure", "closures")
        if paths.true_poses:
            plot.line(trajectory.truth_beside(paths.true_poses)[:, :2], "truth", "truth")
        plot.line(points, style, name.lower())
        plot.dots(points[:1], "start large", "start")
        plots.append(plot)
    return plots


def _members(history: History) -> list[tuple[str, str]]:
    """Each filter's name and style, the ensemble last."""
    names = [name for name in history.beliefs if name != ENSEMBLE]
    members = [(name, f"member{index % _MEMBER_STYLES}") for index, name in enumerate(names)]
    return members + [(ENSEMBLE, "ensemble")] * (ENSEMBLE in history.beliefs)


def _curves(history: History, labels: Integers, tolerance: int) -> Plot:
    rankings = [(name, style, history.beliefs[name].hypotheses()) for name, style in _members(history)]
    rankings.append(("verified", "verified", history.hypotheses()))
    plot = Plot("Precision and recall", "recall (%)", "precision (%)", (0, 100), (50, 102))
    for name, style, hypotheses in rankings:
        precision, recall = precision_recall(hypotheses, labels, tolerance)
        points = 100 * np.column_stack([np.append(0, recall), np.append(1, precision)])
        plot.line(points, style, f"{name} {recall[precision == 1].max(initial=0):.1%}")
    return plot


def _reliability(probabilities: Floats, right: Mask) -> Plot:
    result = reliability(probabilities, right)
    title = f"Reliability: Brier score {result.brier:.3f} over {len(right)} hypotheses"
    plot = Plot(title, "probability given", "share that were right", (-0.03, 1.03), (-0.03, 1.03))
    plot.line(np.array([[0, 0], [1, 1.0]]), "guide", "honest")
    points, many = np.column_stack([result.given, result.observed]), result.counts >= 20
    plot.line(points, "corrected")
    plot.dots(points[many], "corrected large", "20 hypotheses or more")
    plot.dots(points[~many], "corrected", "fewer")
    return plot


def _posteriors(history: History, hypotheses: Hypotheses, labels: Integers | None) -> list[Plot]:
    """A heat map for each filter, and one of the labels."""
    # Frame numbers start again in each session, so a map with several is drawn by keyframe.
    column, place = (2, "keyframe") if hypotheses.foreign.any() else (1, "earlier frame")
    layers = []
    for name, _ in _members(history):
        likely = history.beliefs[name].likely()
        layers.append((name, likely[:, [0, column]], likely[:, 3]))
    if labels is not None:
        layers.append(("labels", labels.astype(float), np.ones(len(labels))))
    top = max((float(points[:, 1].max(initial=0)) for _, points, _ in layers), default=0) + 1
    plots = []
    for name, points, values in layers:
        plots.append(Plot(name, "frame", place, (0, len(hypotheses.frames)), (0, top), 250, 210))
        plots[-1].heat(points, values)
    return plots


def _timeline(history: History, hypotheses: Hypotheses, verdicts: Mapping[int, str]) -> Plot:
    plot = Plot("Each frame's hypothesis", "frame", "probability", (0, len(hypotheses.frames)), (-0.05, 1.05), 880, 130)
    points = np.column_stack([hypotheses.frames, history.probabilities])
    wrong = np.isin(hypotheses.frames, [frame for frame, verdict in verdicts.items() if verdict == "wrong"])
    plot.dots(points[~hypotheses.accepted], "guide", "not accepted")
    plot.dots(points[hypotheses.accepted & ~wrong], "closure", "closure")
    if wrong.any():
        plot.dots(points[wrong], "wrong large", "wrong closure")
    return plot


def _pair(view: View, verdict: str) -> Pair:
    height, width = view.now.shape
    inliers = view.hypothesis.inliers[:: len(view.hypothesis.inliers) // _INLIERS_DRAWN + 1].astype(float)
    lines = segments_path(np.round(inliers * (width, height, width, height) + (0, 0, width, 0)))
    return Pair(view, verdict, data_url(view.now, "jpeg"), data_url(view.then, "jpeg"), width, height, lines)
