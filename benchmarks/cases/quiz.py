"""The quiz's routes, on the simulated survey of the world, each beside a bare route."""

import json
import random

from harness import made
from visitors import Load, route, sending, serving

import lect
from cases.dialect import CHOICES, QUESTIONS, model

ASKED = 25
TOWNS = ("Austin, TX", "Leeds", "Suva", "Osaka, Japan", "Lagos", "Perth, Australia", "Lima", "Graz")


def answers(taker):
    """A simulated taker's finished quiz."""
    dice = random.Random(taker)
    return [
        {"question": f"Q{number:03}", "codes": [str(dice.randint(1, CHOICES))]}
        for number in dice.sample(range(1, QUESTIONS + 1), ASKED)
    ]


def address(bench, path):
    return f"/{model(bench).stem}/{path}"


def collecting(bench):
    return serving(model(bench), "--collect", bench.output("responses.db"))


def steps(bench):
    path = address(bench, "api/step")

    def turn(visitor, number):
        taker = number // ASKED * 1000 + visitor.number
        given = answers(taker)[: (number + visitor.number) % ASKED]
        return visitor.send(path, {"answers": given, "seed": taker})

    return Load(serving(model(bench)), path, turn, 10 * bench.scale)


def results(bench):
    from lect.web.quiz.links import Links

    links = Links(lect.load(model(bench)).questions)
    picks = ({a["question"]: [int(a["codes"][0]) - 1] for a in answers(n)} for n in range(2000))
    bodies = [{"link": links.encode(chosen)} for chosen in picks]
    return sending(serving(model(bench)), address(bench, "api/result"), bodies, 10 * bench.scale)


def response(taker):
    from lect.geo.towns import towns

    place = towns()["name"][taker % 5000]
    return {"answers": answers(taker), "consent": True, "place": place, "receipt": f"{taker:020}"}


def responding(bench):
    bodies = [json.dumps(response(taker)).encode() for taker in range(3000)]
    return sending(collecting(bench), address(bench, "api/respond"), bodies, 10 * bench.scale)


def withdrawing(bench):
    path = address(bench, "api/withdraw")

    async def turn(visitor, number):
        await visitor.send(address(bench, "api/respond"), body := response(number))
        await visitor.send(path, {"receipt": body["receipt"]})

    return Load(collecting(bench), path, turn)


def typing_towns(bench):
    bodies = [{"text": town[:end]} for town in TOWNS for end in range(2, len(town))]
    return sending(collecting(bench), address(bench, "api/towns"), bodies, 10 * bench.scale)


@made(".db")
def collected(bench, path):
    from lect.web.api import Body
    from lect.web.quiz.responses import Responses, Taker
    from lect.web.quiz.sheets import read_replies

    questions = lect.load(model(bench)).questions
    store, taker = Responses(path, questions), Taker("Suva", -18.1, 178.4, 30, None, "I agree.")
    for number in range(200 * bench.scale):
        store.add(str(number), taker, read_replies(questions, Body({"answers": answers(number)})))
    store.close()


def getting(path):
    return lambda bench: sending(serving(model(bench)), address(bench, path))


route("GET quiz/", "1 visitor", getting(""), grows=False)
route("GET quiz/api/map", "the world, not compressed", getting("api/map"), grows=False)
route("GET quiz/questions", "40 questions", getting("questions"), grows=False)
route("GET quiz/wording", "1 visitor", getting("wording"), grows=False)
route("POST quiz/api/step", "10 simulated takers at once", steps)
route("POST quiz/api/result", "10 simulated takers at once", results)
route("POST quiz/api/towns", "10 simulated takers at once", typing_towns)
route("POST quiz/api/respond", "10 simulated takers at once, each from a new town", responding)
route("POST quiz/api/withdraw", "1 simulated taker", withdrawing, grows=False)
route(
    "GET quiz/export",
    "200 simulated responses",
    lambda b: sending(serving(model(b), "--collect", collected(b)), address(b, "export")),
)
