"""A dialect locator and its maps, written by hand with NumPy, SciPy, pandas and matplotlib.

It has no network, no outlines and no place names, and takes answers that are already numbered.
"""

import numpy as np

RADIUS_KM = 6371.0
CELLS = 4500


def unit_vectors(lat, lon):
    north, east = np.radians(lat), np.radians(lon)
    return np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]


def km(chords):
    return 2 * RADIUS_KM * np.arcsin(np.minimum(chords / 2, 1))


def read(path):
    import pandas as pd

    return pd.read_csv(path)


def one_hot(frame, choices):
    codes = frame.filter(regex=r"^Q\d+$").to_numpy()
    return (codes[..., None] == np.arange(1, choices + 1)).reshape(len(codes), -1).astype("f4")


def search(sheets, starts, vectors, rows, ks, sigmas, alphas):
    """Leave-one-out losses: one tree query, then sparse products that add neighbours by bands.

    Respondents tied at the k-th distance are taken in the tree's order.
    """
    from scipy import sparse
    from scipy.spatial import cKDTree

    chords, near = cKDTree(vectors).query(vectors[rows], ks[-1] + 1, workers=-1)
    itself = near == rows[:, None]
    itself[~itself.any(axis=1), -1] = True
    near, apart = (values[~itself].reshape(len(rows), -1) for values in (near, km(chords)))
    own = sparse.coo_array(sheets[rows])
    question = np.searchsorted(starts, own.col, "right") - 1
    totals = sheets.sum(axis=0) + 0.5
    overall = (totals[own.col] - own.data) / (np.add.reduceat(totals, starts)[question] - 1)
    losses = np.empty((len(ks), len(sigmas), len(alphas)))
    for s, sigma in enumerate(sigmas):
        weights = np.exp(-0.5 * np.minimum(apart / sigma, 9) ** 2).astype(np.float32)
        sums = np.zeros((len(rows), sheets.shape[1]), np.float32)
        for index, (start, stop) in enumerate(zip([0, *ks], ks, strict=False)):
            bounds = np.arange(len(rows) + 1) * (stop - start)
            band = (weights[:, start:stop].ravel(), near[:, start:stop].ravel(), bounds)
            sums += sparse.csr_array(band, shape=(len(rows), len(vectors))) @ sheets
            gave = sums[own.row, own.col]
            asked = np.add.reduceat(sums, starts, axis=1)[own.row, question]
            for a, alpha in enumerate(alphas):
                losses[index, s, a] = -own.data @ np.log((gave + alpha * overall) / (asked + alpha))
    return losses / own.data.sum()


def smooth(sheets, choices, vectors, places, k, sigma, alpha):
    from scipy import sparse
    from scipy.spatial import cKDTree

    chords, near = cKDTree(vectors).query(places, min(k, len(vectors)), workers=-1)
    weights = np.exp(-0.5 * np.minimum(km(chords) / sigma, 9) ** 2).astype(np.float32)
    entries = (weights.ravel(), near.ravel(), np.arange(len(near) + 1) * near.shape[1])
    sums = sparse.csr_array(entries, shape=(len(places), len(vectors))) @ sheets
    sums = (sums + alpha * (sheets.mean(axis=0) + 1e-6)).reshape(len(places), -1, choices)
    return np.log(sums / sums.sum(axis=2, keepdims=True)).reshape(len(places), -1).T.astype("f4")


def fit(frame):
    """Choose the smoothing, map the answers, then temper and score on up to five folds."""
    from scipy.optimize import minimize_scalar
    from scipy.spatial import cKDTree
    from scipy.special import log_softmax

    choices = frame.filter(regex=r"^Q\d+$").max().max()
    sheets, vectors = one_hot(frame, choices), unit_vectors(frame["lat"], frame["lon"])
    lats, lons = np.degrees(np.arcsin(np.linspace(0.97, -0.85, 96))), np.linspace(-179, 179, 209)
    lattice = np.dstack(np.meshgrid(lats, lons, indexing="ij")).reshape(-1, 2)
    spots = np.sort(np.argsort(cKDTree(vectors).query(unit_vectors(*lattice.T))[0])[:CELLS])
    places = unit_vectors(*lattice[spots].T)
    cell = cKDTree(places).query(vectors)[1]
    options = (
        np.unique(np.geomspace(2, min(len(frame) - 1, 2048), 16).astype(int)),
        np.geomspace(350, 6500, 8),
        np.geomspace(0.01, 200, 11),
    )
    rows = np.arange(min(len(frame) // 2, 300_000 * choices // sheets.shape[1]))
    losses = search(sheets, np.arange(0, sheets.shape[1], choices), vectors, rows, *options)
    position = np.unravel_index(losses.argmin(), losses.shape)
    best = [values[at] for values, at in zip(options, position, strict=True)]

    def mapped(kept):
        return {
            "logs": smooth(sheets[kept], choices, vectors[kept], places, *best),
            "prior": np.log(np.bincount(cell[kept], minlength=CELLS) + 0.1).astype("f4"),
            "spots": spots,
            "shape": np.array([len(lats), len(lons)]),
            "places": lattice[spots],
            "choices": choices,
        }

    fold, errors, weights = np.arange(len(frame)) % 5, [], []
    for held in (fold == number for number in range(min(5, 1 + 12_499 // len(frame)))):
        model = mapped(~held)
        terms, truth = sheets[held][::2] @ model["logs"], cell[held][::2]

        def loss(weight, terms=terms, truth=truth, prior=model["prior"]):
            logs = log_softmax(np.float32(weight) * terms + prior, axis=1)
            return -logs[np.arange(len(truth)), truth].mean()

        weights.append(minimize_scalar(loss, bounds=(0, 1.5), options={"xatol": 0.01}).x)
        guesses = locate(model | {"weight": weights[-1]}, sheets[held][1::2])[0]
        errors += [*km(np.linalg.norm(unit_vectors(*guesses.T) - vectors[held][1::2], axis=1))]
    return mapped(fold >= 0) | {"weight": np.mean(weights), "median_km": np.median(errors)}


def train(survey, output):
    np.savez(output, **fit(read(survey)))


def load(path):
    return dict(np.load(path))


def posterior(model, sheets):
    logits = (sheets * np.float32(model["weight"])) @ model["logs"] + model["prior"]
    chances = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -40))
    return chances / chances.sum(axis=1, keepdims=True)


def raster(model, values, blank=0.0):
    image = np.full((len(values), model["shape"].prod()), blank, np.float32)
    image[:, model["spots"]] = values
    return image.reshape(-1, *model["shape"])


def locate(model, sheets):
    """The peak of each blurred posterior, and the number of cells in its 80% region."""
    from scipy.ndimage import gaussian_filter

    peaks, sizes = [], []
    for start in range(0, len(sheets), 256):
        chances = posterior(model, sheets[start : start + 256])
        blurred = gaussian_filter(raster(model, chances), (0, 3, 3)).reshape(len(chances), -1)
        peaks.append(blurred[:, model["spots"]].argmax(axis=1))
        sizes.append((np.sort(chances)[:, ::-1].cumsum(axis=1) < 0.8).sum(axis=1) + 1)
    return model["places"][np.concatenate(peaks)], np.concatenate(sizes)


def asker(model):
    """Gives a function from sheets to each question's expected gain."""
    shares = np.exp(model["logs"])

    def by_question(values):
        return values.reshape(len(values), -1, model["choices"]).sum(axis=2)

    entropies = -by_question((shares * model["logs"]).T)

    def gains(sheets):
        chances = posterior(model, sheets)
        expected = chances @ shares.T
        return -by_question(expected * np.log(expected)) - chances @ entropies

    return gains


def predict(model, frame, ask=None):
    sheets = one_hot(frame, model["choices"])
    if ask:
        gains, asked = (
            asker(model),
            np.zeros((len(frame), sheets.shape[1] // model["choices"]), bool),
        )
        for _ in range(ask):
            gain = gains(sheets * asked.repeat(model["choices"], axis=1))
            asked[np.arange(len(frame)), np.where(asked, -1, gain).argmax(axis=1)] = True
        sheets *= asked.repeat(model["choices"], axis=1)
    guesses, sizes = locate(model, sheets)
    return frame.assign(predicted_lat=guesses[:, 0], predicted_lon=guesses[:, 1], cells=sizes)


def predict_file(model, data, output):
    predict(load(model), read(data)).to_csv(output, index=False)


def logistic_guesses(sheets, vectors, new_sheets, clusters=150):
    """scikit-learn's multinomial regression on k-means clusters of homes, with C chosen on a fifth.

    The guess is the peak of the chances after a blur, whose width is chosen on the same fifth.
    """
    from scipy.spatial.distance import cdist
    from sklearn.cluster import KMeans
    from sklearn.linear_model import LogisticRegression

    means = KMeans(min(clusters, len(vectors) // 4), n_init=1, random_state=0).fit(vectors)
    held, span = np.arange(len(vectors)) % 5 == 0, km(np.ptp(vectors, axis=0).max())

    def fitted(rows, penalty):
        return LogisticRegression(C=penalty, tol=1e-3, max_iter=200).fit(
            sheets[rows], means.labels_[rows]
        )

    def guesses(model, given, width):
        centres = means.cluster_centers_[model.classes_]
        blur = np.exp(-0.5 * (km(cdist(centres, centres)) / width) ** 2)
        return centres[(model.predict_proba(given) @ blur).argmax(axis=1)]

    errors = {}
    for penalty in (0.01, 0.1, 1, 10):
        model = fitted(~held, penalty)
        for width in span / np.array([400, 100, 50, 25]):
            apart = np.linalg.norm(guesses(model, sheets[held], width) - vectors[held], axis=1)
            errors[penalty, width] = np.median(apart)
    penalty, width = min(errors, key=errors.get)
    found = guesses(fitted(slice(None), penalty), new_sheets, width)
    return found / np.linalg.norm(found, axis=1, keepdims=True)


def draw(model, output, questions=1):
    """Bare heat maps of the first answer to some questions, on one page."""
    from matplotlib.figure import Figure

    model, questions = load(model) if isinstance(model, str) else model, int(questions)
    shares = np.exp(model["logs"][:: model["choices"]][:questions])
    figure = Figure((9, 5) if questions == 1 else (12, 0.35 * questions))
    panels = figure.subplots(*(() if questions == 1 else (-(-questions // 4), 4)), squeeze=False)
    for axes, image in zip(panels.flat, raster(model, shares, np.nan), strict=False):
        axes.axis("off")
        shown = axes.imshow(image, interpolation="bicubic")
    figure.colorbar(shown)
    figure.savefig(output, dpi=200 if questions == 1 else 100)
