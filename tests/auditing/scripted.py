"""Four awkward tickets, what a scripted method finds in them, and the files that a reviewer reads and saves."""

import csv
import io
from pathlib import Path

TEXTS = ["=1+1 and more", '</script><script>document.title="run"</script>', 'two\n"lines", here', "plain words"]
LABELS = [["007", "7"], ["<b>"], ["=sum", "1-2"], ["café"]]
SCORES = {(0, "007"): 0.9, (1, "=sum"): 0.8, (2, "1-2"): 0.7, (0, "café"): 0.50001, (3, "7"): 0.5, (3, "<b>"): 0.2}
AUDIT = ["--method", "nem", "--device", "cpu"]


def lines(path="audit/issues.csv"):
    return list(csv.DictReader(io.StringIO(Path(path).read_text("utf-8-sig"))))


def save(path, records, encoding="utf-8", **dialect):
    with Path(path).open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, records[0], **dialect)
        writer.writeheader()
        writer.writerows(records)


def decided(*words):
    return [line | {"decision": word} for line, word in zip(lines(), words, strict=False)]


def copied(path="audit/corrected.csv"):
    return [line["labels"] for line in lines(path)]


def flat(text):
    return " ".join(text.split())
