"""Loads Hugging Face models, by name or from a folder."""

from pathlib import Path
from typing import Any

from noisybench.contracts import InputError


def model_files(folder: Path) -> list[Path]:
    """What a model's folder holds; nothing for a name that is no folder."""
    return sorted(path for path in folder.glob("[!.]*") if path.is_file())


def load_pretrained(loader: str, model: str, **options: Any) -> Any:
    """`loader` names a class of transformers, such as AutoModel."""
    import transformers

    # Every cell loads the model, and would draw a bar and list the pretraining head that it leaves out.
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        return getattr(transformers, loader).from_pretrained(model, trust_remote_code=False, **options)
    except Exception as error:  # the hub, the file formats and each architecture raise their own kinds
        raise InputError(
            f"transformers could not load {model}: {error}\n"
            "Check the name and the connection, or give the folder of a saved model in its place."
        ) from error


def load_tokeniser(model: str) -> Any:
    tokeniser = load_pretrained("AutoTokenizer", model)
    # Given no vocabulary file, transformers builds a tokeniser to which every word is unknown.
    if len(tokeniser) <= len(tokeniser.all_special_ids):
        raise InputError(f"{model} has no vocabulary. Save its tokeniser in the same folder.")
    return tokeniser


def load_model(model: str) -> Any:
    # transformers would otherwise swap in kernels from the hub, which no cell's key covers.
    loaded, report = load_pretrained("AutoModel", model, output_loading_info=True, use_kernels=False)
    # It fills what a checkpoint lacks with random weights. Only the pooler is never used here.
    if missing := sorted(name for name in report["missing_keys"] if not name.startswith("pooler.")):
        raise InputError(f"{model} lacks {len(missing)} of its weights, such as {missing[0]}. Save it again.")
    return loaded
