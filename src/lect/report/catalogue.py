"""Which report each model and result has."""

from collections.abc import Callable, Sequence
from typing import Any

from lect.authors import Attribution
from lect.classify.base import TextModel
from lect.classify.evaluation import Predictions
from lect.classify.multilabel.evaluation import PredictedSets
from lect.classify.regressor import PredictedNumbers
from lect.coders import Agreement, Agreements, MergedCodes, MergedVariables
from lect.core.errors import LectError
from lect.core.provenance import provenance
from lect.corpus import WordCounts
from lect.dialect import DialectModel, Location, Ranking
from lect.dialect.training_summary import TrainingSummary
from lect.inference.regression_result import CorrectedRegression
from lect.inference.shares import Shares
from lect.nextword import NextWordModel
from lect.nextword.comparison import Comparison
from lect.nextword.evaluation import TypingScores
from lect.report import authors, coders, corpus, nextword, regression, scale, shares, tabular
from lect.report.dialect import training as dialect
from lect.report.evaluation import evaluation_report
from lect.report.page import Report
from lect.report.text_models import pages as classify
from lect.report.text_models.multilabel import multilabel_report
from lect.scale import Scaling
from lect.stats.evaluation import Evaluation
from lect.tabular import Imputation, NeighborsImputer, Regression
from lect.tabular.supervised import SupervisedTableModel


def _evaluation_report(evaluation: Evaluation) -> Report:
    """The held-out predictions, which a saved model lacks, allow a fuller report."""
    match evaluation.held_out:
        case Predictions():
            return classify.classifier_report(evaluation)
        case PredictedSets():
            return multilabel_report(evaluation)
        case PredictedNumbers():
            return classify.regressor_report(evaluation)
        case TypingScores():
            return nextword.test_report(evaluation)
    return evaluation_report(evaluation)


_REPORTS: dict[type, Callable[[Any], Report]] = {
    Evaluation: _evaluation_report,
    **dict.fromkeys((TextModel, NeighborsImputer), lambda model: build(model.evaluation_)),
    Shares: shares.build,
    CorrectedRegression: regression.build,
    Attribution: authors.build,
    WordCounts: corpus.build,
    Scaling: scale.build,
    Agreement: coders.agreement_report,
    Agreements: coders.agreements_report,
    MergedVariables: coders.merges_report,
    MergedCodes: coders.merge_report,
    Imputation: tabular.imputation_report,
    Regression: tabular.regression_report,
    SupervisedTableModel: tabular.model_report,
    DialectModel: dialect.model_report,
    **dict.fromkeys((Location, Ranking, TrainingSummary), dialect.result_report),
    NextWordModel: nextword.model_report,
    Comparison: nextword.comparison_report,
}


def build(subject: object, notes: Sequence[str] = ()) -> Report:
    """`notes` are those that a command printed, which its report must give too."""
    for kind, report in _REPORTS.items():
        if isinstance(subject, kind):
            built = report(subject)
            built.made = provenance(getattr(subject, "seed", None))
            own = (*getattr(subject, "warnings", ()), *getattr(subject, "notes", ()))
            return built.closing_notes([*own, *notes])
    raise LectError(f"A {type(subject).__name__} has no report. Pass a model or a result.")
