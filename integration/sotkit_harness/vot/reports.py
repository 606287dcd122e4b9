"""The plots of `vot report` in our workspaces: each has a title and a legend, and each score has its curve."""
# mypy: allow-subclassing-any

from typing import Any

from vot.analysis import accuracy, multistart, supervised
from vot.report import StyleManager, common

from sotkit_harness.vot.experiments import is_repaired

_OVERLAP_OPTIONS = "burnin", "ignore_unknown", "ignore_invisible", "bounded", "threshold", "ignore_masks", "filter_tag"


class NamedPlots(common.StackAnalysesPlots):
    async def perexperiment(self, experiment: Any, trackers: list[Any], sequences: list[Any]) -> list[Any]:
        if not is_repaired(experiment):
            return await super().perexperiment(experiment, trackers, sequences)
        chosen = [sequence for sequence in sequences if not self.sequences or sequence.name in self.sequences]
        analyses = _with_curves([item for item in experiment.analyses if item.compatible(experiment)])
        plots: list[Any] = []
        for analysis, results in zip(analyses, await self.process(analyses, experiment, trackers, chosen), strict=True):
            best_on_top = list(reversed(range(len(trackers))))
            for _, plot in common.extract_plots(trackers, {experiment: {analysis: results}}, best_on_top)[experiment]:
                _name(plot, experiment.identifier, analysis, trackers, len(plots))
                plots.append(plot)
        return plots


def _with_curves(analyses: list[Any]) -> list[Any]:
    """A stack is never rewritten, so what it lacks is added here."""
    curves = [item.eaocurve for item in analyses if isinstance(item, multistart.EAOScore | supervised.EAOScore)]
    for item in analyses:
        if isinstance(item, accuracy.AverageAccuracy):
            options = {key: getattr(item.analysis, key) for key in _OVERLAP_OPTIONS}
            given = {key: value for key, value in options.items() if value is not None}  # it refuses its own None
            curves.append(accuracy.AverageSuccessPlot(**given))
    present = {type(item) for item in analyses}
    return analyses + [curve for curve in curves if type(curve) not in present]


def _name(plot: Any, experiment: str, analysis: Any, trackers: list[Any], number: int) -> None:
    from matplotlib.lines import Line2D

    axes, title = plot.axes, analysis._title_default
    plot._identifier = f"{experiment}_{analysis.name or title.replace(' ', '_')}_{number}"  # the toolkit writes "None"
    axes.set_title(f"{experiment}: {title}", parse_math=False)
    keys = []
    for tracker in trackers:
        style = StyleManager.default().plot_style(tracker)
        marker = {"marker": style.point_style()["marker"], "linestyle": ""} if axes.collections else {}
        keys.append(Line2D([], [], **style.line_style(), **marker))
    legend = axes.legend(keys, [tracker.label for tracker in trackers], loc="upper left", bbox_to_anchor=(1, 1))
    for text in legend.get_texts():
        text.set_parse_math(False)


def install() -> None:
    """`vot report` looks the class up after it has loaded the workspace."""
    common.StackAnalysesPlots = NamedPlots
