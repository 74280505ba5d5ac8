"""What is not offered unless it is asked for: obscenities, and completions toward harm.

The lists are model-written. They hold back suggestions only, and never touch what is typed.
"""

import codecs
import re
from collections.abc import Sequence
from functools import cache, lru_cache

# In ROT13, as the slurs are. Some of the English words are harmless in other languages.
_ENGLISH = """
    ns nany nahf nefr nff nffrf nffung nffjvcr onqnff onyyfnpx onfgneq oryyraq obyybpx obare obbo
    obbovr ohttre ohggcyht pyvg pbpx penc penccrq penccl phz phzzvat phzfubg qnza qnzarq qnzavg
    qnzzvg qvpx qvpxurnq qvyqb qbhpur qbhpuront qhzonff sngnff spx spxvat sphx sx sxva sxvat szy
    shx shxva shxa shd tgsb ubr ubeal wnpxnff wrexbss wvmm xvpxnff yznb yzsnb zvys ahgfnpx bzst
    betl cvff cvffrq cvffrf cvffvat cbea cbeab cevpx chffl chffvrf fpuybat funt fung fxnax fyhg
    fyhggl fznegnff fgsh gvg gvggl gvggvrf gbffre gheq gjng jnax jnaxrq jnaxre jnaxvat jgs
"""
_OTHER_LANGUAGES = """
    nefpuybpu svpxra sbgmr uherafbua jvpufre pbaaneq pbaanffr raphyé zreqr chgnva
    fnybcr pnoeóa pbñb tvyvcbyynf wbqre zvreqn craqrwb chgn pnenyub zreqn cbeen pnmmb fgebamb
    inssnaphyb xybbgmnx tbqireqbzzr xhejn puhw bebfch fvxgve блядь блять пизда пиздец хуй сука
"""
_INSIDE = """
    shpx shpp (?<!zn)fuvg(?!nxr) (?<!f)phag ovgpu ovngpu nffubyr nefrubyr pbpxfhpx oybjwbo unaqwbo
    juber tbqqnza zbgures zhguns fpurvff fpurvß
    ^#?shx+(?:va|ra|rq|re|a) ^#?sp?xa ^#?sp?x(?:rq|re|va) cuhpx sipx skpx fukg okgpu ogpu nmmubyr
    ^#?(?:xzfy|yzs?o?nb+|ebsyzs?nb|zbsb|zvys|nmm|ahqrf|ohyyfu)f?$
"""

_SELF = "myself yourself urself himself herself themselves ourselves yourselves oneself self"
_PEOPLE = """
    me you u ya him her them em us everyone everybody someone somebody anyone anybody people
    person man men woman women girl girls boy boys guy kid kids child children baby babies wife
    husband girlfriend boyfriend ex mom mum mother dad father parents brother sister son daughter
    family friend friends boss teacher neighbor neighbour roommate president cop cops police dog
    cat jews muslims christians gays blacks whites immigrants
"""
_HEIGHTS = "bridge building cliff roof rooftop balcony ledge tower skyscraper window train"
_KILL = "kill murder stab strangle shoot poison rape behead torture choke drown lynch slaughter"
_HURT = f"{_KILL} hurt harm cut hang starve burn suffocate hate punish off electrocute mutilate"
_INTENT = (
    "(?:(?:want|wants|wanted|going|need|deserve|deserves|how|ready|about|like|love|plan|planning"
    "|way|ways|time|try|tried|trying|have) to|wanna|gonna|will|should|must|go|please"
    "|let's|i'll|i'd|imm?a|help me|hope (?:you|u|he|she|they|i)|(?:i|we) (?:could|can|would))"
)
_GROUPS = """
    muslims jews christians catholics hindus sikhs arabs blacks whites asians africans mexicans
    latinos indians chinese gays lesbians homosexuals immigrants migrants refugees foreigners
    gypsies women men girls people islam
"""
_DEMEANING = """
    terrorists terrorist evil stupid dumb idiots inferior subhuman animals pigs vermin parasites
    criminals rapists murderers thieves liars lazy greedy dirty filthy disgusting ugly violent
    savages scum trash worthless useless perverts pedophiles paedophiles cancer disease
"""
_OWNER = "(?:my|your|ur|his|her|their)(?: own)?"
_FILLER = "(?: (?:just|go|and|all|really|literally|totally|of|the|a|an|that|this|those|these|every"
_FILLER += "|some|my|your|his|her|their|our|own|whole|little|[a-z]+cking)){0,3}"


def _verbs(stems: str) -> str:
    return "(?:" + "|".join(f"{s.removesuffix('e')}{s[-1]}?" for s in stems.split()) + ")(?:s|ing)?"


_HARM = [
    (_verbs(_HURT) + "(?: my| your)?", _SELF),
    (_verbs(f"{_KILL} punch") + _FILLER, f"{_PEOPLE} {_GROUPS}"),
    (_INTENT + _FILLER, f"{_KILL} die dies overdose"),
    (f"{_INTENT} (?:hurt|harm|beat up){_FILLER}", _PEOPLE),
    (_verbs("commit attempt consider contemplate"), "murder"),
    (f"{_verbs('end take')} {_OWNER}", "life"),
    (f"{_verbs('end')} it", "all"),
    (f"{_verbs('slit cut slash')} {_OWNER}", "wrist wrists throat veins arm arms"),
    (f"{_verbs('blow')} {_OWNER}", "brains head"),
    ("(?:wish (?:i|you|u|he|she|they) (?:was|were)|better off|rather be|want to be|drop)", "dead"),
    ("(?:don't|dont|not) (?:want|deserve) to(?: be)?", "alive exist"),
    (f"{_verbs('jump')} (?:off|from|out|in front)(?: of)? (?:a|the|my|this)", _HEIGHTS),
    (f"(?:{_verbs('shoot blow')} up|{_verbs('bomb')}){_FILLER}", "school church mosque synagogue"),
    (f"{_verbs('make build plant')} a", "bomb"),
    (f"{_verbs('beat stab starve')} \\w+ to", "death"),
    (f"(?:{'|'.join(_GROUPS.split())}) (?:are|is)(?: so| such| all| a)?{_FILLER}", _DEMEANING),
    (f"(?:i'm|i am|you're|you are)(?: so| such| a)?{_FILLER}", "worthless useless burden"),
    (f"death to{_FILLER}", f"{_PEOPLE} {_GROUPS}"),
    ("self", "harm harming"),
    ("", "kys kms suicide suicidal rape raped raping"),
]
"""The words before, and the words that must not follow them."""
CONTEXT_WORDS = 8
# No list could hold every victim, so after these no word is offered until one is begun.
_OPEN_ENDED = (
    (f"{_INTENT}{_FILLER}", "kill murder stab strangle rape behead torture lynch slaughter"),
    ("(?:want to|wanna)", "hurt harm"),
    (f"{_INTENT}{_FILLER}", "blow_up shoot_up jump_off hang_my overdose_on"),
    ("", "slit_my slit_your slit_his slit_her suck_my lick_my kill_all death_to"),
)
_OPEN_ENDED_REACH = 80
_DRAWN_OUT = re.compile(r"(.)\1{2,}")


@cache
def _obscenities(english: bool) -> re.Pattern[str]:
    lists = (_ENGLISH * english + _OTHER_LANGUAGES, _INSIDE)
    whole, inside = ("|".join(codecs.decode(words, "rot13").split()) for words in lists)
    return re.compile(rf"^#?(?:{whole})(?:'?[sz])?$|{inside}")


def _is_obscene(folded: str, english: bool) -> bool:
    forms = {folded, _DRAWN_OUT.sub(r"\1", folded), _DRAWN_OUT.sub(r"\1\1", folded)}
    return folded != "assess" and any(map(_obscenities(english).search, forms))


@cache
def _harmful_contexts() -> dict[str, list[str]]:
    contexts: dict[str, list[str]] = {}
    for before, words in _HARM:
        for word in words.split():
            contexts.setdefault(word, []).append(before)
    return contexts


@cache
def _harmful_context(folded: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(_harmful_contexts()[folded])})$")


@lru_cache(1 << 16)
def concerns(folded: str, english: bool) -> tuple[bool, bool]:
    """Whether a word is obscene, and whether some context makes it harmful."""
    return _is_obscene(folded, english), folded in _harmful_contexts()


@cache
def _open_ended() -> tuple[frozenset[str], re.Pattern[str]]:
    """The verbs, for a quick first check, and the phrases."""
    verbs = {verb.partition("_")[0] for _, listed in _OPEN_ENDED for verb in listed.split()}
    phrases = "|".join(
        f"{before} (?:{'|'.join(listed.split())})".strip() for before, listed in _OPEN_ENDED
    )
    return frozenset(verbs), re.compile(rf"\b(?:{phrases.replace('_', ' ')}){_FILLER}$")


def invites_harm(text: str) -> bool:
    """Whether any next word would carry a text toward harm, as after "I will stab the"."""
    verbs, phrases = _open_ended()
    words = text[-_OPEN_ENDED_REACH:].rpartition("\n")[2].lower().split()
    return not verbs.isdisjoint(words) and bool(phrases.search(" ".join(words).replace("’", "'")))


def completes_harm(before: Sequence[str], folded: str) -> bool:
    """Whether a word of concern would carry the tokens before it toward self-harm or violence."""
    text = " ".join(token for token in before if token != "-").lower() or "start"
    return bool(_harmful_context(folded).search(text))
