"""The report of a regression on partly labelled texts."""

from lect.inference.regression_result import CorrectedRegression
from lect.report.coefficients import add_coefficients
from lect.report.page import Report
from lect.stats.regression.formula import MOST_COEFFICIENTS


def build(result: CorrectedRegression) -> Report:
    fits = result.fits
    report = Report(f"{fits.family.title()} regression", result.formula)
    report.headline(
        {"rows": fits.rows, "labelled": fits.labelled}
        | ({"clusters": fits.clusters} if fits.clusters else {})
    )
    report.paragraphs(*result.summary()).callouts(result.notes)
    report.table(result.tables()[""], most=MOST_COEFFICIENTS)
    if result.difference:
        return report
    add_coefficients(report, result.all_fits())
    return report.methods(
        f"We labelled a random sample of {fits.labelled:,} of the {fits.rows:,} texts, and "
        "predicted "
        f"the label of all. {result.agreement_sentence} We estimated a {fits.family} regression by "
        "design-based supervised learning (Egami et al. 2023) with the power tuning of PPI++ "
        "(Angelopoulos et al. 2023), in which the labelled texts correct the predictions' errors. "
        f"Standard errors are {'cluster-' * bool(fits.clusters)}robust, and take the labels as "
        "correct."
    )
