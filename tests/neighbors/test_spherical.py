import numpy as np
import pytest
from sklearn.metrics.pairwise import haversine_distances

from lect.geo.sphere import EARTH_RADIUS_KM, unit_vectors
from lect.neighbors.spherical import SphereIndex


@pytest.mark.parametrize("k", [1, 7, 150, 10_000])
def test_it_finds_what_haversine_finds(k):
    random = np.random.default_rng(0)
    sites, queries = (random.uniform((-90, -180), (90, 180), (n, 2)) for n in (200, 30))
    sizes = random.choice([1, 1, 1, 40], 200)
    found = SphereIndex(unit_vectors(*sites.T), sizes).nearest(unit_vectors(*queries.T), k)
    km = EARTH_RADIUS_KM * haversine_distances(np.radians(queries), np.radians(sites))
    for query, order in enumerate(km.argsort(axis=1)):
        expected = order[: (sizes[order].cumsum() < k).sum() + 1]
        assert found.rows[found.queries == query].tolist() == expected.tolist()
        np.testing.assert_allclose(found.distances[found.queries == query], km[query, expected])


def test_all_sites_tied_with_the_last_are_found():
    ring = unit_vectors(np.full(40, 80.0), np.arange(40) * 9.0)
    index = SphereIndex(np.vstack([ring, unit_vectors([0], [0])]))
    assert sorted(index.nearest(unit_vectors([90], [0]), 2).rows) == list(range(40))
