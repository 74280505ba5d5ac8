"""Coders: how far six simulated coders agree on the topics of sentences"""

from pathlib import Path

import lect
from lect.core.results import Result
from lect.datasets.simulated_codes import load_simulated_codes

_CODEBOOK = {
    "economy": "Jobs, taxes, trade, business and the budget",
    "security": "War, the armed forces, terrorism and allies",
    "health": "Care, insurance, medicine and disease",
    "education": "Schools, teachers, colleges and training",
}


def run(folder: Path, seed: int) -> tuple[Result, list[Path]]:
    names = ("simulated-codes.csv", "simulated-merged.csv", "simulated-coders.html")
    codes, merged, report = files = [folder / name for name in names]
    simulated = load_simulated_codes(seed=seed)
    lect.write_table(simulated, codes)
    agreement = lect.coder_agreement(codes, gold="gold", seed=seed)
    lect.write_table(lect.merge_codes(codes, seed=seed).items, merged)
    lect.write_report(agreement, report)
    # A round that is already there may hold someone's codes.
    if not (own_round := folder / "coding.db").exists():
        texts = simulated.unique("item", maintain_order=True).select("text", "year")
        lect.CodingRound.start(own_round, texts, "text", _CODEBOOK, seed=seed).close()
    return agreement, [*files, own_round]
