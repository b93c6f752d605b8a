"""GoEmotions' validation and test comments, labelled again by GPT-4 (Niu, Jaiswal and Mower Provost, 2024).

The crowd raters' labels (Demszky et al., 2020) are the reference, and the model's the noisy ones. No licence is stated.
"""

from pathlib import Path

from noisybench.contracts import Dataset, InputError, Split
from noisybench.toolkit.downloads import Download, PublishedSource
from noisybench_datasets.captions import with_size_caption
from noisybench_datasets.formats.wording import quoted
from noisybench_datasets.rows import label_matrix, numbered_rows, strings, wording_groups

EMOTIONS = (
    *("admiration", "amusement", "anger", "annoyance", "approval", "caring", "confusion", "curiosity", "desire"),
    *("disappointment", "disapproval", "disgust", "embarrassment", "excitement", "fear", "gratitude", "grief", "joy"),
    *("love", "nervousness", "optimism", "pride", "realization", "relief", "remorse", "sadness", "surprise", "neutral"),
)
_SITE = "https://raw.githubusercontent.com/chailab-umich/GPT-4-Emotion-Annotation"
_COMMIT = "eff8f3070ef30995befd712376a7f75299fede2c"
_SHA256 = {
    "goemotions_complete_val_annotations.csv": "c29d2cb9421679b3e58acc75b9f857fb5e726fb5406cfcc267549765100981fe",
    "goemotions_complete_test_annotations.csv": "41daba8e94f1cae457e4453afa5a52e3705d7cdb3606336c82812e451c35a5bf",
}
_COLUMNS = ("id", "text", "human_label", "gpt_label")
_OPINION_NOTE = (
    "Its reference, the crowd raters' labels, is only another opinion: "
    "the judges of the study that made it often preferred GPT-4's."
)


class GoEmotionsGpt4(PublishedSource):
    folder_name = "goemotions-gpt4"
    kind = "text"

    def landmarks(self) -> list[str]:
        return list(_SHA256)

    def downloads(self) -> list[Download]:
        return [Download(f"{_SITE}/{_COMMIT}/{name}", f"sha256:{sha}", name, 0.6) for name, sha in _SHA256.items()]

    def read(self, folder: Path) -> Dataset:
        comments = [comment for name in _SHA256 for comment in _comments(folder / name)]
        texts = strings(comment["text"] for _, comment in comments)
        labels, noisy = (
            label_matrix(folder, [_emotions(where, comment[column]) for where, comment in comments], EMOTIONS)
            for column in ("human_label", "gpt_label")
        )
        ids = strings(comment["id"] for _, comment in comments)
        rows = Split(texts, labels, noisy_labels=noisy, groups=wording_groups(texts), ids=ids)
        dataset = Dataset("text", EMOTIONS, rows, notes=(_OPINION_NOTE,))
        return with_size_caption(dataset, 10_572, "comments", len(EMOTIONS))


def _comments(path: Path) -> list[tuple[str, dict[str, str]]]:
    """Without those that the model failed or refused to label."""
    (first_line, header), *rows = numbered_rows(path)
    if absent := [column for column in _COLUMNS if column not in header]:
        raise InputError(f"{first_line}: there is no column {absent[0]!r}.")
    comments = ((where, dict(zip(header, row, strict=True))) for where, row in rows)
    return [(where, comment) for where, comment in comments if "FAILED" not in comment["gpt_label"]]


def _emotions(where: str, cell: str) -> list[str]:
    names = [name.strip() for name in cell.split(",")]
    if unknown := [name for name in names if name not in EMOTIONS]:
        raise InputError(f"{where}: {quoted(unknown[0])} is not one of GoEmotions' {len(EMOTIONS)} labels.")
    return names
