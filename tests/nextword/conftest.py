import pytest

from lect import NextWordModel
from lect.datasets.state_of_the_union import load_state_of_the_union


@pytest.fixture(scope="session")
def addresses():
    """The paragraphs of each address since 2010, by year."""
    rows = load_state_of_the_union(2010).select("year", "text").rows()
    return {year: text.split("\n") for year, text in rows}


@pytest.fixture(scope="session")
def lines(addresses):
    return [line for year in range(2010, 2016) for line in addresses[year]]


@pytest.fixture(scope="session")
def unseen(addresses):
    return addresses[2016]


@pytest.fixture(scope="session")
def model(lines):
    return NextWordModel().fit(lines)


@pytest.fixture(scope="session")
def tiny():
    return NextWordModel().fit(
        [
            "The train to London is late, and I think that the bus is late.",
            "Then I saw the iPhone in London.",
            "I don't think that they receive the #news.",
        ]
    )
