"""English slurs, which are not suggested unless a model allows them. The list is model-written."""

import codecs

# In ROT13, so that nobody has to read them in passing.
_STEMS = codecs.decode(
    """
    noob ornare puvanzna puvax pbbyvr pbba qntb qnexvr qnexl qlxr snt snttrg snttbg snttl sntbg
    tbyyvjbt tbbx tlcb unysoerrq urro ubaxvr vawha wnc wvtnobb xnssve xvxr xlxr yrfob yvogneq
    zbatbybvq zhynggb arterff avppn avt avtt avttn avttnu avttnm avttre avtte avtthu avtthe
    avtun avten avteb cnxv cvpxnavaal cvxrl cbynpx cbbsgre enturnq erqfxva ergneq ergneqrq fnzob
    furznyr fcnfgvp fcnm fcvp fdhnj gneq gbjryurnq genaavr genaal jrgonpx jvttre jbt jbc lvq
    mvccreurnq
    """,
    "rot13",
).split()

SLURS = frozenset(
    f"{mark}{form}"
    for stem in _STEMS
    for form in (
        stem,
        f"{stem}s",
        f"{stem}z",
        f"{stem}'s",
        f"{stem[:-1]}ies" if stem[-1] == "y" else stem,
    )
    for mark in ("", "#")
)
