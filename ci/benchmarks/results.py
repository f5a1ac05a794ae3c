"""One part's figures and ratios, as results.json keeps them and as Markdown."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Results:
    """A figure has a p50, and a p95 if there were several samples."""

    title: str
    measured_at: str
    measures: dict = field(default_factory=dict)
    ratios: dict = field(default_factory=dict)

    def figure(self, measure, contender, samples):
        percentiles = (50, 95) if np.size(samples) > 1 else (50,)
        figure = {f"p{each}": float(np.percentile(samples, each)) for each in percentiles}
        self.measures.setdefault(measure, {})[contender] = figure | {"samples": np.size(samples)}
        return figure

    def figures(self, measure, samples):
        return {contender: self.figure(measure, contender, each) for contender, each in samples.items()}

    def ratio(self, title, above, below, *, at_most=None, at_least=None):
        """A target is for the ratio of the medians."""
        self.ratios[title] = {key: above[key] / below[key] for key in above} | _target(at_most, at_least)

    def check(self, title, value, *, at_most=None, at_least=None):
        self.ratios[title] = {"p50": value} | _target(at_most, at_least)

    def markdown(self):
        contenders = list(dict.fromkeys(name for row in self.measures.values() for name in row))
        figures = [[title, *(_cell(row.get(name, {})) for name in contenders)] for title, row in self.measures.items()]
        ratios = [[title, _cell(ratio), _verdict(ratio)] for title, ratio in self.ratios.items()]
        blocks = [f"## {self.title}", f"Measured at {self.measured_at}. A pair of numbers is p50 / p95."]
        blocks += [_table(["", *contenders], figures), _table(["", "Result", "Target"], ratios)]
        return "\n\n".join(blocks) + "\n"


def _target(at_most, at_least):
    return {name: bound for name, bound in (("at most", at_most), ("at least", at_least)) if bound is not None}


def _verdict(ratio):
    if "at most" in ratio:
        return f"at most {ratio['at most']}" + (", **missed**" if ratio["p50"] > ratio["at most"] else "")
    if "at least" in ratio:
        return f"at least {ratio['at least']}" + (", **missed**" if ratio["p50"] < ratio["at least"] else "")
    return ""


def _cell(figure):
    values = [figure[key] for key in ("p50", "p95") if key in figure]
    return " / ".join(f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in values)


def _table(header, rows):
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
