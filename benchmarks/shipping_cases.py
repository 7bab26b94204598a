"""A saved model in production, beside a pickle of scikit-learn's."""

import pickle
from collections.abc import Iterator
from functools import partial

import onnxruntime
from blend_cases import lumpy
from harness import Case, Folder, classes, near, scratch
from library_cases import PEERS, same_labels, size_of
from sklearn.ensemble import RandomForestClassifier

import gausskit as gk

OURS = "import gausskit, numpy; print(gausskit.Scorer.load('m.gk').predict(numpy.zeros((1, {}))).shape)"
THEIRS = "import pickle, numpy; print(pickle.load(open('m.pkl', 'rb')).predict(numpy.zeros((1, {}))).shape)"


def shipping() -> Iterator[Case]:
    with scratch() as folder:
        yield _cold_start(folder, "LDA", gk.LDA(), PEERS["LDA"]["lsqr"](), *classes(600, 6, 3))
        yield _cold_start(folder, "QDA", gk.QDA(), PEERS["QDA"]["eigen"](), *classes(20_000, 200, 10))
        yield _cold_start(folder, "a blend", gk.AutoGDA(), RandomForestClassifier(), *lumpy(2000))
        yield from _serving(folder)


def _cold_start(folder: Folder, name: str, ours: object, theirs: object, X: object, y: object) -> Case:
    ours.fit(X, y).save(folder / "m.gk")
    (folder / "m.pkl").write_bytes(pickle.dumps(theirs.fit(X, y)))
    return Case(
        f"Scorer, from a cold start to a prediction, {name}, {size_of(X, y)}",
        folder.script(OURS.format(X.shape[1])),
        {"pickle": folder.script(THEIRS.format(X.shape[1]))},
        bytes.__eq__,
        4,
    )


def _serving(folder: Folder) -> Iterator[Case]:
    X, y = classes(600 * 600, 30, 6)
    theirs = PEERS["QDA"]["eigen"]().fit(X, y)
    gk.QDA().fit(X, y).save(folder / "m.gk")
    scorer = gk.Scorer.load(folder / "m.gk")
    cube = X.reshape(600, 600, -1)
    peer = {"eigen": lambda: theirs.predict(X).reshape(600, 600)}
    yield Case("QDA predict, a cube of 600 x 600 x 30", partial(scorer.predict, cube), peer, same_labels)
    peer = {"eigen": partial(theirs.predict_proba, X[:1])}
    yield Case("Scorer predict_proba, QDA, one row", partial(scorer.predict_proba, X[:1]), peer, near)
    scorer.to_onnx(folder / "m.onnx")
    session = onnxruntime.InferenceSession(folder / "m.onnx")
    for label, rows in ("one row", X[:1]), ("10,000 x 30", X[:10_000]):
        yield Case(
            f"QDA in onnxruntime, {label}",
            partial(session.run, ["probabilities"], {"X": rows}),
            {"eigen": partial(theirs.predict_proba, rows)},
            lambda ours, theirs: near(ours[0], theirs),
            1,
        )
