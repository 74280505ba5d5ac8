"""The validity benchmark in short: enough runs to show an interval that is plainly wrong."""

import pytest
from scipy.stats import binom

from benchmarks.validity import designs

CHANCE = 1e-4


@pytest.mark.parametrize(
    "design", [found for found in designs() if found.short_runs], ids=lambda found: found.name
)
def test_rates_are_within_sampling_error_of_their_aims(design):
    runs = design.short_runs
    for figure, rate in design.rates(runs).items():
        aim = design.aims[figure]
        least, most = binom.ppf(CHANCE, runs, aim.low), binom.isf(CHANCE, runs, aim.high)
        assert least <= round(rate * runs, 6) <= most, figure
