"""A simulated survey of regional words in the US. No real person answered it.

The words and roughly where they are said are common knowledge. The shares are made up.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from lect.geo.sphere import distance_km, unit_vectors
from lect.geo.towns import towns

SOURCE = "Simulated survey, not real answers"

# Each region is one or more circles: latitude, longitude and radius in km.
_REGIONS = {
    "new_england": [(43.0, -71.0, 260)],
    "boston": [(42.4, -71.1, 90)],
    "rhode_island": [(41.7, -71.4, 55)],
    "maine": [(44.8, -69.3, 200)],
    "new_york": [(40.8, -73.7, 100)],
    "jersey": [(40.3, -74.5, 90)],
    "philadelphia": [(39.9, -75.3, 100)],
    "baltimore": [(39.1, -76.8, 100)],
    "pittsburgh": [(40.5, -79.8, 130)],
    "northeast": [(41.8, -73.5, 420)],
    "upstate": [(43.0, -76.8, 200)],
    "south": [(33.5, -85.0, 620), (32.0, -95.0, 520), (35.5, -79.5, 330)],
    "deep_south": [(32.8, -87.5, 430)],
    "carolinas": [(35.0, -80.0, 250)],
    "appalachia": [(37.0, -83.5, 280)],
    "florida": [(27.0, -81.3, 300)],
    "louisiana": [(30.3, -91.0, 200)],
    "texas": [(31.0, -98.0, 430)],
    "midwest": [(43.0, -86.0, 520), (43.5, -96.0, 650)],
    "midland": [(39.5, -85.0, 280), (38.8, -93.0, 330)],
    "ohio": [(40.5, -82.5, 190)],
    "michigan": [(43.2, -84.2, 200)],
    "chicago": [(41.8, -87.8, 110)],
    "wisconsin": [(43.8, -88.4, 160)],
    "minnesota": [(46.0, -94.5, 290)],
    "st_louis": [(38.6, -90.2, 130)],
    "plains": [(40.0, -98.5, 430)],
    "west": [(40.0, -116.0, 1050), (61.0, -150.0, 900), (21.0, -157.5, 400)],
    "rockies": [(40.0, -106.0, 330)],
    "utah": [(41.0, -112.0, 260)],
    "southwest": [(33.8, -109.5, 400)],
    "socal": [(33.9, -117.8, 220)],
    "norcal": [(38.0, -121.8, 230)],
    "northwest": [(46.5, -121.0, 400)],
    "hawaii": [(21.0, -157.5, 400)],
    "alaska": [(61.0, -149.0, 1000)],
}

# An answer has a weight everywhere, and more in its regions. `old` and `young` raise it by age.
_QUESTIONS = {
    "drink": (
        "What is your everyday word for a sweet, fizzy drink?",
        "soda 10 northeast 30 st_louis 150 wisconsin 90 socal 20 norcal 20;"
        "pop 1 midwest 60 pittsburgh 60 northwest 30 plains 25 rockies 15 upstate 15;"
        "coke 1 south 35 southwest 6;tonic 0 boston 12 old 3;soft drink 1 louisiana 15 carolinas 8",
    ),
    "plural_you": (
        "You greet several friends at once. What do you call them?",
        "you guys 10;y'all 1 south 45 young 1.5;you all 2 appalachia 25;yinz 0 pittsburgh 14;"
        "youse 0 philadelphia 3 new_york 2 old 2",
    ),
    "fountain": (
        "Where do you get a sip of water in a school hallway?",
        "water fountain 6 south 40 northeast 20;drinking fountain 3 midwest 12 west 10;"
        "bubbler 0 wisconsin 70 rhode_island 120 boston 25",
    ),
    "sandwich": (
        "What do you order if you want a long roll filled with cold cuts?",
        "sub 10;hoagie 0.3 philadelphia 60 pittsburgh 20;grinder 0 new_england 7 rhode_island 20;"
        "hero 0.1 new_york 18;po' boy 0 louisiana 50;Italian 0 maine 12",
    ),
    "shoes": (
        "What do you put on your feet for sport?",
        "tennis shoes 10;sneakers 2 northeast 120 florida 20;gym shoes 0.3 chicago 40 ohio 6;"
        "running shoes 1 northwest 2",
    ),
    "beetle": (
        "What is the beetle that blinks on summer nights?",
        "firefly 6 west 25 new_england 15 young 1.5;"
        "lightning bug 3 south 20 midland 25 pittsburgh 15",
    ),
    "crayfish": (
        "What is the little clawed creature that lives in creeks?",
        "crayfish 4 northeast 20 michigan 20 minnesota 15 wisconsin 15;"
        "crawfish 3 louisiana 90 south 18;crawdad 1 midland 20 plains 25 appalachia 30 west 8",
    ),
    "cart": (
        "What do you push around a supermarket?",
        "shopping cart 10;buggy 0.1 deep_south 25 appalachia 25 pittsburgh 8;"
        "carriage 0 new_england 8 rhode_island 20;wagon 0 hawaii 8 new_york 1",
    ),
    "sale": (
        "Neighbors sell their old things from home. What is that?",
        "garage sale 8 texas 20 midwest 10;yard sale 4 carolinas 35 deep_south 18 new_england 25 "
        "baltimore 25 utah 8;rummage sale 0.2 wisconsin 25;stoop sale 0 new_york 3",
    ),
    "circle": (
        "What is a junction where cars drive around an island?",
        "roundabout 6 west 8 young 2;traffic circle 4 jersey 25 baltimore 15;"
        "rotary 0.2 new_england 50 boston 60",
    ),
    "highway": (
        "What is a wide, fast road with no traffic lights?",
        "highway 10;freeway 1 west 20 socal 70 minnesota 8;interstate 2 deep_south 12 plains 6;"
        "expressway 0.4 chicago 16 michigan 8",
    ),
    "sunshower": (
        "It rains while the sun is out. What do you say?",
        "I have no word for it 10;sunshower 2 northeast 25 florida 40 minnesota 8;"
        "the devil is beating his wife 0.1 deep_south 14 old 2;"
        "liquid sunshine 0.1 hawaii 10 northwest 2",
    ),
    "woodlouse": (
        "What is the gray bug that curls into a ball?",
        "roly-poly 5 south 20 plains 20 rockies 12;pill bug 3 new_england 5;"
        "potato bug 0.5 northwest 22 utah 30 upstate 16 ohio 7;doodlebug 0 texas 8 louisiana 14",
    ),
    "prank_night": (
        "What is the night of pranks before Halloween?",
        "I have no word for it 10;mischief night 0.1 jersey 60 philadelphia 50;"
        "devil's night 0.2 michigan 60 pittsburgh 18;cabbage night 0 new_england 1.5",
    ),
    "verge": (
        "What is the grass between the sidewalk and the street?",
        "I have no word for it 10;tree lawn 0 ohio 12;parkway 0.2 chicago 20;"
        "boulevard 0.1 minnesota 18;terrace 0 wisconsin 7;parking strip 0.1 northwest 7 utah 7",
    ),
    "side_road": (
        "What is the slow road that runs beside a highway?",
        "service road 6 new_york 25;frontage road 2 west 12 minnesota 25 wisconsin 10;"
        "access road 3 texas 8;feeder 0 texas 12;outer road 0 st_louis 12",
    ),
    "truck": (
        "What is the biggest kind of freight truck?",
        "semi 6 midwest 35 plains 20 rockies 14;tractor-trailer 2 northeast 30 baltimore 20;"
        "eighteen-wheeler 2 texas 30 louisiana 50 deep_south 14;big rig 0.3 norcal 7 socal 5",
    ),
    "sprinkles": (
        "What are the tiny candies on an ice cream cone?",
        "sprinkles 10;jimmies 0.1 boston 22 philadelphia 24 pittsburgh 7 old 2",
    ),
    "shake": (
        "What do you get by blending milk and ice cream?",
        "milkshake 10;frappe 0 boston 14 maine 12;cabinet 0 rhode_island 9 old 2;"
        "malt 0.3 minnesota 4 old 3",
    ),
    "casserole": (
        "What is a whole meal baked in one dish?",
        "casserole 10;hotdish 0 minnesota 30 wisconsin 2;covered dish 0.1 carolinas 2 old 3",
    ),
    "queue": (
        "How do you wait your turn at the bank?",
        "in line 10;on line 0.1 new_york 25 jersey 8",
    ),
    "very": (
        "Finish this among friends: that test was ___ hard.",
        "really 10;wicked 0.1 new_england 20;hella 0.2 norcal 20 northwest 5 young 3;"
        "mad 0.1 new_york 5 young 3;right 0.1 appalachia 4 carolinas 2 old 3",
    ),
    "cot_caught": (
        "Do 'cot' and 'caught' sound the same when you say them?",
        "the same 3 west 50 pittsburgh 50 boston 12 maine 12 plains 7 minnesota 5 young 1.5;"
        "different 6 new_york 50 philadelphia 50 michigan 25 chicago 25 deep_south 10",
    ),
    "pin_pen": (
        "Do 'pin' and 'pen' sound the same when you say them?",
        "different 10 northeast 30;the same 0.7 south 25 midland 4",
    ),
    "aunt": (
        "Your mother's sister is your aunt. What does the word rhyme with?",
        "plant 10;haunt 1 new_england 45 minnesota 5 baltimore 2;paint 0 appalachia 2 old 3",
    ),
    "needs_washed": (
        "Could you say 'the car needs washed'?",
        "no 10;yes 0.4 pittsburgh 60 ohio 20 midland 7 plains 3",
    ),
    "come_with": (
        "Could you end a sentence with 'do you want to come with'?",
        "no 10;yes 2.5 minnesota 70 chicago 50 wisconsin 50 northwest 6 young 1.5",
    ),
    "sandals": (
        "What are rubber sandals with a strap between the toes?",
        "flip-flops 10;thongs 0.7 west 1.5 old 4;slippers 0 hawaii 90;"
        "chanclas 0 southwest 4 socal 1",
    ),
    "route_number": (
        "How do you tell someone to take Interstate 5?",
        "take I-5 10 northwest 30;take the 5 0.2 socal 90 southwest 8;"
        "take 5 4 norcal 30 northeast 8",
    ),
    "snowmobile": (
        "What has skis in front, a track behind and an engine?",
        "snowmobile 10;snow machine 0.1 alaska 90 maine 2 utah 1;sled 0.3 minnesota 3 maine 4",
    ),
}
_SKIPPED, _SECOND_ANSWER, _MOVED = 0.02, 0.03, 0.06


@dataclass(frozen=True)
class SurveyData:
    """A survey's two tables, ready for `DialectModel().fit(responses, questions=questions)`."""

    responses: pl.DataFrame
    questions: pl.DataFrame


def load_simulated_dialect_survey(respondents: int = 4000, seed: int = 0) -> SurveyData:
    """Made-up respondents in real US towns, who answer 30 questions in words.

    Age shifts some answers, and gender none.

    Args:
        respondents: How many people.
        seed: The seed of every random choice.

    Returns:
        The tables `responses` and `questions`.

    Example::

        survey = lect.datasets.load_simulated_dialect_survey(1000)
    """
    random = np.random.default_rng(seed)
    known = towns().filter(pl.col("country") == "US", pl.col("population") > 0)
    size = known["population"].to_numpy() ** 0.85
    homes = known[random.choice(known.height, respondents, p=size / size.sum())]
    age = random.integers(16, 80, respondents)
    # Some people talk like a place that they have left.
    raised = np.where(
        random.random(respondents) < _MOVED, random.permutation(respondents), np.arange(respondents)
    )
    vectors = unit_vectors(homes["lat"].to_numpy(), homes["lon"].to_numpy())[raised]
    closeness = {name: _closeness(vectors, circles) for name, circles in _REGIONS.items()}
    columns, listing = {}, []
    for name, (wording, options) in _QUESTIONS.items():
        weights = dict(_weight(option, closeness, age) for option in options.split(";"))
        weights["other"] = 0.015 * np.sum(list(weights.values()), axis=0)
        columns[name] = _draw(weights, random)
        listing += [(name, wording, code, answer) for code, answer in enumerate(weights, 1)]
    responses = homes.select(
        id=np.arange(1, respondents + 1),
        source=pl.lit(SOURCE),
        town="name",
        state="division",
        lat="lat",
        lon="lon",
        age=age,
        gender=random.choice(["female", "male"], respondents),
        **columns,
    )
    header = ["question_id", "question", "answer_code", "answer"]
    return SurveyData(responses, pl.DataFrame(listing, header, orient="row"))


def _closeness(vectors: np.ndarray, circles: list[tuple[float, float, int]]) -> np.ndarray:
    """From 1 in the heart of a region to 0 well outside it."""
    reach = [distance_km(vectors, unit_vectors(lat, lon)) / km for lat, lon, km in circles]
    return np.asarray(np.exp(-(np.min(reach, axis=0) ** 3)))


def _weight(
    option: str, closeness: dict[str, np.ndarray], age: np.ndarray
) -> tuple[str, np.ndarray]:
    words = option.split()
    cut = next(
        (i for i in range(2, len(words)) if words[i] in (*closeness, "old", "young")), len(words)
    )
    weight = np.full(len(age), float(words[cut - 1]) + 0.01)
    for name, amount in zip(words[cut::2], map(float, words[cut + 1 :: 2]), strict=True):
        if name in closeness:
            weight += amount * closeness[name]
        else:
            weight *= amount ** ((age - 48) / (32 if name == "old" else -32))
    return " ".join(words[: cut - 1]), weight


def _draw(weights: dict[str, np.ndarray], random: np.random.Generator) -> pl.Series:
    answers, table = np.array(list(weights)), np.array(list(weights.values()))
    first, second = (
        (table / random.exponential(size=table.shape)).argmax(axis=0) for _ in range(2)
    )
    luck = random.random(len(first))
    both = (first != second) & (luck > 1 - _SECOND_ANSWER)
    cells = np.where(both, answers[first] + "|" + answers[second], answers[first])
    return pl.Series(cells).set(pl.Series(luck < _SKIPPED), None)
