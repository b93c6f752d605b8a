"""Each paper's whole protocol, in the form of a grid file.

Boards print the notes whatever flags were given. So a note speaks of the paper and of the preset, and
never claims that the board's own cells used them.
"""

from typing import Any

_ILACO_NOTES = [
    "Preset ilaco-paper. The paper trains a BiLSTM with label-wise attention and weight averaging, on AAPD, RCV1 and "
    "EUR-Lex. With another backbone, size, dataset or protocol, the figures are not comparable with its own.",
    "The paper gives neither its baselines' settings nor the epoch at which weight averaging starts. The preset's own "
    "backbone starts after 10 epochs, so a shorter training has none.",
]

_TLCM_NOTES = [
    "Preset tlcm-paper. The paper fine-tunes a TResNet pretrained on ImageNet-21K for 80 epochs, on MS-COCO, NUS-WIDE "
    "and MIRFLICKR. With another backbone, size, dataset or protocol, or with pretrained=false, the figures are not "
    "comparable with its own.",
    "The paper has no public code. The preset takes its schedule, weight averaging and threshold from ASL's, with a "
    "RandAugment of this project's; TLCM's silver network trains for silver_epochs, whatever the epochs.",
]


def _on(dataset: str, shared_notes: list[str], note: str, **settings: Any) -> dict[str, Any]:
    return {"dataset": dataset, "notes": [*shared_notes, note], **settings}


PRESETS: dict[str, dict[str, Any]] = {
    "ilaco-paper": {
        "datasets": ["aapd", "rcv1", "eurlex"],
        "methods": ["ilaco", "ilaco-literal"],
        "noise_model": "flip",
        "noise": [0.2, 0.4, 0.6],
        "trusted": 0,
        "backbone": "bilstm[averaging=swa,average_from=10]",
        "select": "N@5",
        "options": {"wsic": {"mode": "noisy-only"}},  # the paper has no trusted rows
        "metrics": ["P@5", "N@5"],
        "notes": _ILACO_NOTES,
        "overrides": [
            _on(
                "aapd",
                _ILACO_NOTES,
                "The paper counts AAPD's 1,000 validation abstracts among its training rows. Its P@5 of up to 50.7 "
                "cannot be matched: the test labels cap P@5 at 48.4.",
            ),
            _on("rcv1", _ILACO_NOTES, "The public RCV1 tokens have no word order; its real text needs an agreement."),
            _on(
                "eurlex",
                _ILACO_NOTES,
                "The paper trains on 11,585 EUR-Lex documents, and does not say which; the public split has 15,449.",
                backbone="bilstm[averaging=swa,average_from=10,batch_size=128]",
                options={"ilaco": {"beta": 0.001}, "ilaco-literal": {"beta": 0.001}},
            ),
        ],
    },
    "tlcm-paper": {
        "datasets": ["coco", "nuswide", "mirflickr"],
        "methods": ["tlcm", "tlcm-literal", "asl"],
        "noise_model": "swap",
        "noise": [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
        "trusted": 0.1,
        "single_label": "regulators",
        "backbone": "timm[model=tresnet_m.miil_in21k]",
        "epochs": 80,
        "validation": 0,
        "select": "last",
        "threshold": "nominal",
        "metrics": ["mAP", "CF1", "OF1"],
        "notes": _TLCM_NOTES,
        "overrides": [
            _on("coco", _TLCM_NOTES, "The paper uses the 2014 release of MS-COCO, with TResNet-M at 224 px."),
            _on(
                "nuswide",
                _TLCM_NOTES,
                "The paper's split of NUS-WIDE is its authors' own. It uses TResNet-L at 448 px. The preset's own "
                "backbone is that network's second version, the one for which timm has ImageNet-21K weights.",
                backbone="timm[model=tresnet_v2_l.miil_in21k,size=448]",
            ),
            _on(
                "mirflickr",
                _TLCM_NOTES,
                "The paper's 23,300 / 1,700 split of MIRFLICKR is unpublished. It reports 8.9 labels per image, where "
                "the published lists give 4.72.",
            ),
        ],
    },
}
