"""What `apply` and `add` print."""

from structurer.api.drift import Applied, Drift, Sharded
from structurer.cli.output import note, print_json
from structurer.render.drift import drift_table
from structurer.render.terminal import console, printable


def print_applied(applied: Applied, as_json: bool) -> None:
    corpus, drift = applied.corpus, applied.drift
    if as_json:
        folder = str(corpus.folder.path)
        print_json({"folder": folder, "documents": len(corpus), "replaced": applied.replaced, "drift": drift})
    else:
        replaced = f", {applied.replaced:,} in place of old ones" if applied.replaced else ""
        print(printable(f"Tagged {drift.documents:,} documents{replaced}; {corpus.folder.path} holds {len(corpus):,}."))
    _print_drift(drift, as_json)


def print_sharded(sharded: Sharded, as_json: bool) -> None:
    drift, shards = sharded.drift, sharded.shards
    if as_json:
        print_json({"folder": sharded.folder, "documents": drift.documents, "shards": shards, "drift": drift})
    else:
        print(printable(f"Tagged {drift.documents:,} documents; {sharded.folder} holds {len(shards):,} shard(s)."))
    _print_drift(drift, as_json)


def _print_drift(drift: Drift, as_json: bool) -> None:
    if not as_json:
        console().print(drift_table(drift))
        if drift.commonest_unknown:
            print(printable(f"Commonest unknown words: {', '.join(drift.commonest_unknown)}"))
    if drift.warnings:
        note(f"These texts differ from the fitted ones. {' '.join(drift.warnings)} Consider building again.")
