"""Finds a model's files: in a folder, in Hugging Face's cache, or by downloading them once."""

import os
from collections.abc import Sequence
from pathlib import Path

from ingest.errors import DeskError

# Without it huggingface_hub reaches for the network even when told to use local files only.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def cache_root() -> Path:
    """Where model files are cached, by Hugging Face's own rules."""
    base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get("HF_HOME") or Path(base, "huggingface")).expanduser()


def local_folder(model: str) -> Path | None:
    """The folder that `model` names, or its cached snapshot. Importing huggingface_hub to ask is too slow."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    hub = Path(os.environ.get("HF_HUB_CACHE") or cache_root() / "hub").expanduser()
    repository = hub / f"models--{model.replace('/', '--')}"
    try:
        return repository / "snapshots" / (repository / "refs" / "main").read_text().strip()
    except OSError:
        return None


def find_file(model: str, names: Sequence[str]) -> Path:
    """The first of `names` that the model has."""
    folder = local_folder(model)
    for name in names:
        if folder and (folder / name).is_file():
            return folder / name
    if Path(model).expanduser().is_dir() or model.startswith((".", "/", "~")):
        raise DeskError(f"{model} does not hold {' or '.join(names)}. Point DESK_EMBEDDER at a folder that does.")

    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    cause = "the repository has no such file"
    for name in names:
        try:
            return Path(hf_hub_download(model, name))
        except RemoteEntryNotFoundError:
            continue
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            break
    raise DeskError(
        f"Cannot download {names[0]} of {model}: {cause}\nConnect once, or set DESK_EMBEDDER to onnx:FOLDER "
        "(a copy of the model's files) or to ollama:all-minilm."
    )
