"""Random runs of builds, additions, removals, applications and edits over three folders, against a plain record."""

from contextlib import suppress
from dataclasses import replace
from random import Random

import numpy as np
import pytest

import structurer
from structurer import StructurerError
from structurer.api.leaflets import synthetic_leaflets
from structurer.arrays import count_pairs

OPTIONS = {"tags": 4, "rungs": 4}
LEAFLETS = [leaflet.document for leaflet in synthetic_leaflets(420)]
FIRST_INPUT, HELD_OUT, SPARE = LEAFLETS[:120], LEAFLETS[120:160], LEAFLETS[160:]


class Run:
    def __init__(self, root, seed):
        self.random, self.paths = Random(seed), [root / name for name in "abc"]
        self.spare = self.random.sample(SPARE, len(SPARE))
        self.held = {}
        """By folder and id, each document and how it came."""

    def fresh(self):
        return [self.spare.pop() for _ in range(self.random.randint(1, 6))]

    def some(self, path, most):
        return self.random.sample(list(self.held[path]), min(most, len(self.held[path])))

    def came_by(self, path):
        return {how for _, how in self.held.get(path, {}).values()}

    def build(self, path):
        drop_added = self.random.random() < 0.3
        if "add" in self.came_by(path) and not drop_added:
            with pytest.raises(StructurerError, match="came by add"):
                structurer.build(FIRST_INPUT, path, **OPTIONS)
        else:
            structurer.build(FIRST_INPUT, path, drop_added=drop_added, **OPTIONS)
            self.held[path] = {document.id: (document, "build") for document in FIRST_INPUT}

    def refit(self, path):
        if len(self.held[path]) > 80:
            structurer.build(path, path, **OPTIONS)
            self.held[path] = {id_: (d, how.replace("apply", "build")) for id_, (d, how) in self.held[path].items()}

    def add(self, path):
        new = self.fresh()
        for place, id_ in enumerate(self.some(path, self.random.randint(0, len(new)))):
            new[place] = replace(new[place], id=id_)
        self.random.shuffle(new)
        structurer.add(path, new, replace=True)
        self.held[path] |= {document.id: (document, "add") for document in new}

    def remove(self, path):
        ids = self.some(path, self.random.choice([1, 10, 1000]))
        structurer.remove(path, ids)
        self.held[path] = {id_: each for id_, each in self.held[path].items() if id_ not in ids}

    def apply(self, path):
        new, out = self.fresh(), self.random.choice(self.paths)
        try:
            structurer.apply(path, new, out)
        except StructurerError:
            assert out in self.held
        else:
            assert self.came_by(out) <= {"apply"}
            self.held[out] = {document.id: (document, "apply") for document in new}

    def edit(self, path):
        leaf = self.random.choice(structurer.open_corpus(path).tree.leaves).name
        edits = [
            lambda: structurer.rename_tag(path, leaf, f"name-{self.random.randrange(1000)}"),
            lambda: structurer.move_tags(path, [leaf], f"parent-{self.random.randrange(1000)}"),
            lambda: structurer.split_tag(path, leaf),
            lambda: structurer.undo_edit(path),
        ]
        with suppress(StructurerError):  # Nothing to undo, or too little to split.
            self.random.choice(edits)()

    def check(self, path):
        corpus, expected = structurer.open_corpus(path), [document for document, _ in self.held[path].values()]
        assert list(corpus.store.documents()) == expected
        assert {*structurer.search(corpus, "lagoon").ids} == {d.id for d in expected if "lagoon" in d.text.lower()}
        for document, chunks in corpus.tagged():
            assert " ".join(document.text[chunk.start : chunk.end] for chunk in chunks) == document.text
        assert purity(structurer.Structurer.load(path).transform(HELD_OUT)) > 0.9


def purity(tagged):
    """The share of chunks that have the commonest true field of their tag."""
    pairs = [
        (chunk.path[-1], field.label)
        for document, chunks in tagged
        for chunk in chunks
        for field in document.true_fields
        if field.start <= chunk.start < field.end
    ]
    tags, fields = (np.unique(column, return_inverse=True)[1] for column in zip(*pairs, strict=True))
    return count_pairs(tags, fields, (tags.max() + 1, fields.max() + 1)).max(axis=1).sum() / len(pairs)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_no_text_disappears_unasked_and_tagging_holds(tmp_path, seed):
    run = Run(tmp_path, seed)
    run.build(run.paths[0])
    for _ in range(25):
        step = run.random.choice([run.build, run.refit, run.add, run.add, run.remove, run.apply, run.apply, run.edit])
        step(run.random.choice(list(run.held)))
        for path in run.held:
            run.check(path)
