"""From the labels as written to one ordered list of classes, matched by name across splits."""

from collections import Counter
from dataclasses import dataclass

from roadsigns.core.errors import UserError
from roadsigns.ingest.labels import clean_label, label_key, natural_order
from roadsigns.ingest.sample import Reading, Sample


def photographed_labels(samples: list[Sample], for_training: bool) -> list[str]:
    """Each once. For training, those of held-out splits do not count."""
    return list(dict.fromkeys(s.label for s in samples if s.split in ("", "train") or not for_training))


@dataclass(frozen=True)
class Classes:
    names: list[str]
    ids: list[int]
    """The labels themselves where all are numbers, else their positions."""
    labels: list[str]
    index: dict[str, int]
    """Position by label or name: as it is spelled, and by its key where that is of one class only."""

    @classmethod
    def of(cls, reading: Reading, for_training: bool = True) -> Classes:
        """For training, a label that is seen only in held-out splits, and is not drawn, is no class."""
        seen = dict.fromkeys([*photographed_labels(reading.samples, for_training), *reading.drawn])
        ambiguous = set(map(label_key, reading.distinct))
        spellings = {label if label_key(label) in ambiguous else label_key(label): label for label in seen}
        # Zeros in front of a number only pad it.
        labels = [key if label.isascii() and label.isdigit() else label for key, label in spellings.items()]
        labels.sort(key=natural_order)
        if len(labels) < 2 and for_training:
            raise UserError(
                f"The training images have {len(labels)} class ({', '.join(labels)}), read as "
                f"{reading.layout}. A classifier needs at least 2: add images of another class."
            )
        given = {label_key(label): name for label, name in reading.names.items()} | reading.names
        names = [given.get(label) or given.get(label_key(label), label) for label in labels]
        uses = Counter(names)
        names = [f"{n} ({label})" if uses[n] > 1 else n for n, label in zip(names, labels, strict=True)]
        numbered = not ambiguous and all(label.isascii() and label.isdigit() for label in labels)
        ids = [int(label) for label in labels] if numbered else list(range(len(labels)))
        index: dict[str, int] = {}
        for texts in (names, labels):
            index |= {
                text if label_key(text) in ambiguous else label_key(text): at for at, text in enumerate(texts)
            }
        unclear = {s.label for s in reading.samples if label_key(s.label) in ambiguous} - reading.distinct
        if unclear:
            alike = sorted(label for label in reading.distinct if label_key(label) == label_key(min(unclear)))
            raise UserError(
                f"The label {min(unclear)!r} could be {alike[0]!r} or {alike[1]!r}. Spell it as one of them."
            )
        return cls(
            names, ids, labels, index | {label: -1 for label in reading.distinct if label not in index}
        )

    def find(self, label: str) -> int | None:
        position = self.index.get(clean_label(label), self.index.get(label_key(label), -1))
        return position if position >= 0 else None

    def mirror(self, known: list[tuple[str, str]], declared: list[tuple[str, str]]) -> list[int]:
        """For each class, the class of its mirror image, or -1."""
        unknown = [name for pair in declared for name in pair if self.find(name) is None]
        if unknown:
            raise UserError(
                f"data.mirror names {unknown[0]!r}, which is no class. Use: {', '.join(self.names)}."
            )
        mirror = [-1] * len(self.names)
        for pair in [*known, *declared]:
            first, second = map(self.find, pair)
            if first is None or second is None:
                continue
            if mirror[first] not in (-1, second) or mirror[second] not in (-1, first):
                raise UserError(f"data.mirror gives {pair[0]!r} or {pair[1]!r} two twins. Keep one.")
            mirror[first], mirror[second] = second, first
        return mirror
