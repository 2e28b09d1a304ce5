"""From the labels as written to one ordered list of classes, matched by name across splits."""

from collections import Counter
from dataclasses import dataclass

from roadsigns.core.errors import UserError
from roadsigns.sources.sample import Reading, clean_label, natural_order


@dataclass(frozen=True)
class Classes:
    names: list[str]
    ids: list[int]
    """The labels themselves where all are numbers, else their positions."""
    index: dict[str, int]
    """Position by case-folded label or name."""

    @classmethod
    def of(cls, reading: Reading) -> "Classes":
        """The classes that can be trained on: a label seen only in held-out splits is not one."""
        spellings = {s.label.casefold(): s.label for s in reading.samples if s.split in ("", "train")}
        labels = sorted(spellings.values(), key=natural_order)
        if len(labels) < 2:
            raise UserError(
                f"The training images have {len(labels)} class ({', '.join(labels)}). "
                "A classifier needs at least 2: add images of another class. "
                "A table gives labels only if its header names the columns path and label."
            )
        given = {label.casefold(): name for label, name in reading.names.items()}
        names = [given.get(label.casefold(), label) for label in labels]
        uses = Counter(names)
        names = [f"{n} ({label})" if uses[n] > 1 else n for n, label in zip(names, labels, strict=True)]
        numbered = all(label.isascii() and label.isdigit() for label in labels)
        ids = [int(label) for label in labels] if numbered else list(range(len(labels)))
        index = {text.casefold(): at for texts in (names, labels) for at, text in enumerate(texts)}
        return cls(names, ids, index)

    def find(self, label: str) -> int | None:
        return self.index.get(clean_label(label).casefold())

    def mirror(self, known: list[tuple[str, str]], declared: list[tuple[str, str]]) -> list[int]:
        """For each class, the class of its mirror image, or -1."""
        for name in (name for pair in declared for name in pair if self.find(name) is None):
            raise UserError(f"data.mirror names {name!r}, which is no class. Use: {', '.join(self.names)}.")
        mirror = [-1] * len(self.names)
        for pair in [*known, *declared]:
            first, second = map(self.find, pair)
            if first is None or second is None:
                continue
            if mirror[first] not in (-1, second) or mirror[second] not in (-1, first):
                raise UserError(f"data.mirror gives {pair[0]!r} or {pair[1]!r} two twins. Keep one.")
            mirror[first], mirror[second] = second, first
        return mirror
