"""Print the qrels of the demo's topics, from what the generator knows of each synthetic leaflet.

python leaflets.py > leaflets.qrels
"""

from pathlib import Path

from structurer.api.leaflets import synthetic_leaflets
from structurer.evaluation.topics import qrels_lines, read_topics
from structurer.text.words import fold, words_of

FACTS = {
    "lagoon": "by a lagoon",
    "paris": "in Paris",
    "golf": "by a golf course",
    "gym": "has a gym",
    "dinner": "dinner included",
}

if __name__ == "__main__":
    leaflets = [(leaflet, set(words_of(leaflet.document.text))) for leaflet in synthetic_leaflets()]
    for topic in read_topics(Path(__file__).with_suffix(".ini")):
        fact = FACTS[topic.id]
        # Slips of the pen hide a few relevant leaflets from the keyword, and they are listed too.
        pool = [leaflet for leaflet, words in leaflets if fold(topic.keywords) in words or fact in leaflet.facts]
        print(*qrels_lines(topic.id, {leaflet.document.id: fact in leaflet.facts for leaflet in pool}), sep="\n")
