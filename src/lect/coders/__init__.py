"""Coders' agreement, the merging of their codes, and the store of a coding round."""

from lect.coders.aggregation.merge import MergedCodes, merge_codes
from lect.coders.agreement.result import Agreement, coder_agreement
from lect.coders.rounds.round import CodingRound

__all__ = ["Agreement", "CodingRound", "MergedCodes", "coder_agreement", "merge_codes"]
