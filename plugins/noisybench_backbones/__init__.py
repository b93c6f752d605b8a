"""The built-in backbones."""

from noisybench.contracts import Entry, hookimpl


@hookimpl
def noisybench_backbones() -> list[Entry]:
    return [
        Entry("linear", "One linear layer on features or TF-IDF", f"{__name__}.perceptrons:Linear"),
        Entry("mlp", "One hidden layer on features or TF-IDF", f"{__name__}.perceptrons:Mlp"),
        Entry("sentence", "mlp on TF-IDF beside a frozen sentence encoder", f"{__name__}.sentence:Sentence"),
        Entry("bilstm", "iLaCo's BiLSTM with label-wise attention, for text", f"{__name__}.bilstm:BiLstm"),
        Entry("timm", "Any image model of timm, fine-tuned or frozen", f"{__name__}.images:Timm"),
        Entry(
            "transformer", "A Hugging Face text encoder, fine-tuned or frozen", f"{__name__}.transformer:Transformer"
        ),
    ]
