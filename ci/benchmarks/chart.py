"""The chart of warm queries beside the peers."""

from matplotlib.figure import Figure

from checkout import OURS


def draw(hybrid, lexical, path):
    """A panel for each size. A bar is the median, and the line after it reaches the 95th percentile."""
    measures = [name for name in hybrid.measures if name.endswith("a query, ms") and name in lexical.measures]
    bars = [("hybrid", hybrid, name) for name in (OURS, "LanceDB")]
    bars += [("lexical", lexical, name) for name in (OURS, "tantivy", "SQLite FTS5")]
    figure = Figure(figsize=(10, 3), layout="constrained")
    for axes, measure in zip(figure.subplots(1, len(measures), sharey=True, squeeze=False)[0], measures, strict=True):
        for row, (_, results, name) in enumerate(bars):
            if ms := results.measures[measure].get(name):
                axes.barh(row, ms["p50"], color="#e09a1b" if name == OURS else "#9a958a")
                axes.hlines(row, ms["p50"], ms["p95"], color="#4a463f", linewidth=1)
                axes.annotate(f"{ms['p50']:.1f}", (ms["p95"], row), (4, 0), textcoords="offset points", va="center")
        axes.set(title=f"{measure.partition(':')[0]} chunks", xlabel="warm query, median ms (line: p95)")
        axes.margins(x=0.2)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_yticks(range(len(bars)), [f"{name}, {mode}" for mode, _, name in bars])
    figure.axes[0].invert_yaxis()
    figure.savefig(path, dpi=110)
