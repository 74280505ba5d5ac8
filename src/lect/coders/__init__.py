"""Coders' agreement, the merging of their codes, and the store of a coding round."""

from lect.coders.aggregation.merge import MergedCodes
from lect.coders.aggregation.variables import MergedVariables, merge_codes
from lect.coders.agreement.result import Agreement
from lect.coders.agreement.variables import Agreements, coder_agreement
from lect.coders.rounds.round import CodingRound

__all__ = [
    "Agreement",
    "Agreements",
    "CodingRound",
    "MergedCodes",
    "MergedVariables",
    "coder_agreement",
    "merge_codes",
]
