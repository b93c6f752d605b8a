"""The published methods that the others are compared with, one file each."""

from noisybench.contracts import Entry, hookimpl

_ILACO, _TLCM, _UNKNOWN = "ilaco-paper", "tlcm-paper", "unknown-labels"


def _entry(name: str, target: str, summary: str, *groups: str, version: int) -> Entry:
    return Entry(name, summary, f"{__name__}.{target}", groups, version)


@hookimpl
def noisybench_methods() -> list[Entry]:
    return [
        _entry("asl", "asl:Asl", "Asymmetric loss, which discounts easy negatives", _TLCM, version=1),
        _entry(
            "assume-absent",
            "assume_absent:AssumeAbsent",
            "BCE that takes unknown labels for absent",
            _UNKNOWN,
            version=1,
        ),
        _entry(
            "attentionxml",
            "attentionxml:AttentionXml",
            "BiLSTM with label-wise attention; no noise handling",
            _ILACO,
            version=1,
        ),
        _entry(
            "balancemix", "balancemix:BalanceMix", "Mixes in minority rows, and refines labels pair by pair", version=2
        ),
        _entry("bce", "bce:Bce", "Binary cross-entropy on the labels as they are; the reference", version=1),
        _entry("ccmn", "ccmn:Ccmn", "Unbiased loss for class-conditional noise", version=1),
        _entry("cleanlab", "cleanlab:Cleanlab", "Masks the pairs that confident learning flags", version=1),
        _entry(
            "coteaching", "coteaching:Coteaching", "Two networks pick small-loss rows for each other", _TLCM, version=1
        ),
        _entry(
            "csl", "csl:Csl", "Leaves out unobserved pairs that are likely, or of common labels", _UNKNOWN, version=1
        ),
        _entry("elr", "elr:Elr", "Pulls predictions towards their own early average", version=1),
        _entry("epr", "epr:Epr", "Learns the observed pairs, and the number of labels in a row", _UNKNOWN, version=1),
        _entry("finetune", "finetune:Finetune", "BCE on all rows, and then on the trusted ones", version=1),
        _entry("gce", "gce:Gce", "Generalised cross-entropy, after a BCE warm-up", _ILACO, version=2),
        _entry("glc", "glc:Glc", "Gold loss correction from trusted rows", _TLCM, version=1),
        _entry("gr-loss", "gr_loss:GrLoss", "Soft labels and a robust loss for unobserved pairs", _UNKNOWN, version=1),
        _entry("hill", "hill:Hill", "Discounts negatives that look like missing positives", _UNKNOWN, version=1),
        _entry("hlc", "hlc:Hlc", "Replaces label sets that score far below the predicted one", version=2),
        _entry("httn", "httn:Httn", "Transfers classifiers from head labels to tail labels", _ILACO, version=1),
        _entry(
            "ignore-unknown", "ignore_unknown:IgnoreUnknown", "BCE on the observed pairs alone", _UNKNOWN, version=1
        ),
        _entry(
            "label-smoothing",
            "label_smoothing:LabelSmoothing",
            "BCE on softened targets, with unknown labels as absent",
            _UNKNOWN,
            version=1,
        ),
        _entry(
            "large-loss",
            "large_loss:LargeLoss",
            "Rejects or corrects the negatives with the largest loss",
            _UNKNOWN,
            version=1,
        ),
        _entry("logistic", "logistic:Logistic", "scikit-learn's one-vs-rest logistic regression", version=1),
        _entry("lsfa", "lsfa:Lsfa", "Generates features for tail labels", _ILACO, version=1),
        _entry(
            "max-entropy", "max_entropy:MaxEntropy", "Maximises the entropy of unobserved pairs", _UNKNOWN, version=1
        ),
        _entry("mixup", "mixup:Mixup", "BCE on blends of two rows", version=1),
        _entry("mllsc", "mllsc:Mllsc", "Corrects labels by thresholds on the current prediction", _ILACO, version=2),
        _entry("mpvae", "mpvae:Mpvae", "Variational autoencoder with a multivariate probit", _TLCM, version=1),
        _entry("multi-t", "multi_t:MultiT", "Reweights by rates estimated from label correlations", _ILACO, version=1),
        _entry("nem", "nem:Nem", "Expectation-maximisation over the hidden clean labels", _ILACO, version=2),
        _entry(
            "reweight-t", "reweight_t:ReweightT", "Reweights by rates estimated from anchor rows", _ILACO, version=1
        ),
        _entry("role", "role:Role", "Trains a table of estimated labels beside the network", _UNKNOWN, version=1),
        _entry("sce", "sce:Sce", "Cross-entropy plus its reverse", version=1),
        _entry("splc", "splc:Splc", "Turns confident negatives into positives as it trains", _UNKNOWN, version=1),
        _entry("trusted-only", "trusted_only:TrustedOnly", "BCE on the trusted rows alone", version=1),
        _entry("veit", "veit:Veit", "Learns from checked rows how to clean the others' labels", version=1),
        _entry("wan", "wan:Wan", "Takes unobserved pairs for negatives of a small weight", _UNKNOWN, version=1),
        _entry("wsic", "wsic:Wsic", "A clean head, and a residual head for the noise", _ILACO, version=2),
    ]
