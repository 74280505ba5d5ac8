"""Coders' agreement, the merging of their codes, and the store of a coding round."""

from lect.coders.agreement import Agreement, coder_agreement
from lect.coders.merge import MergedCodes, merge_codes
from lect.coders.round import CodingRound

__all__ = ["Agreement", "CodingRound", "MergedCodes", "coder_agreement", "merge_codes"]
