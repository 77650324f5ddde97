"""An embedding model: finding its files, here or on the Hugging Face hub, and running it on ONNX Runtime."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from cortex_git.errors import InvalidInput, StorageError

Vector = NDArray[np.float32]

# The first that a model has. Weights of eight bits are a quarter of the size, and find as much.
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_MOST_TOKENS = 256
_NEEDED = "a model needs tokenizer.json, and model.onnx or onnx/model.onnx"
_UNRELATED = (
    "The invoice is due at the end of the month.",
    "Otters sleep in kelp.",
    "How do I undo a commit?",
    "She plays the cello badly.",
    "Simmer the lentils with cumin.",
    "The treaty was signed after a long war.",
)


def fetch(name: str, progress: Callable[[str, int, int], None]) -> Path:
    """Download a model into the hub's own cache, unless it is there, and give its folder."""
    import huggingface_hub as hub
    from huggingface_hub.errors import HFValidationError

    try:
        present = hub.list_repo_files(name)
        weights = [each for each in _WEIGHTS if each in present][:1]
        wanted = [each for each in (_TOKENIZER, _POOLING) if each in present] + weights
        if not weights or _TOKENIZER not in wanted:
            raise InvalidInput(f"{name} has no model in ONNX form", _NEEDED)
        for done, file in enumerate(wanted):
            progress(f"fetching {name}", done, len(wanted))
            path = Path(hub.hf_hub_download(name, file))
    except InvalidInput:
        raise
    except HFValidationError:
        raise InvalidInput(
            f'"{name}" is neither a folder nor the name of a model', "a name on the hub is OWNER/MODEL"
        ) from None
    # The hub's client passes on the errors of its HTTP library, which have no common root.
    except Exception as error:
        if isinstance(cached := hub.try_to_load_from_cache(name, _TOKENIZER), str):
            return Path(cached).parent
        raise StorageError(
            f"the model {name} could not be fetched: {_first_line(error)}",
            "check the name and the network, or give a folder that holds the model",
        ) from error
    return path.parents[weights[0].count("/")]


class Encoder:
    """Turns text into a vector of length 1. Threads may share it."""

    def __init__(self, folder: Path) -> None:
        weights = next((folder / each for each in _WEIGHTS if (folder / each).is_file()), None)
        if weights is None or not (folder / _TOKENIZER).is_file():
            raise InvalidInput(f"there is no model in {folder}", _NEEDED)
        # Vectors from other weights cannot be compared with these.
        self.stamp = f"{weights}:{weights.stat().st_size}:{weights.stat().st_mtime_ns}"
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # One text is too small to share among cores. Many texts get a thread each instead.
        options.intra_op_num_threads = 1
        try:
            pooling = json.loads((folder / _POOLING).read_bytes()) if (folder / _POOLING).exists() else {}
            self._first_token = bool(pooling.get("pooling_mode_cls_token"))
            self._tokenizer = Tokenizer.from_file(folder / _TOKENIZER).compile()
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._inputs = [each.name for each in self._session.get_inputs()]
            samples = np.stack([self.encode(text) for text in _UNRELATED])
        # Neither library has a root for its errors.
        except Exception as error:
            raise StorageError(
                f"the model in {folder} cannot be run: {_first_line(error)}",
                "give a sentence embedding model",
            ) from error
        # What this model makes of texts that have nothing in common: near 0 for some, and 0.7 for others.
        self.unrelated = min(float((samples @ samples.T)[np.triu_indices(len(samples), 1)].mean()), 0.99)

    def encode(self, text: str) -> Vector:
        """One text at a time: in a batch, padding and the scale of quantised values would depend on the others."""
        encoded = self._tokenizer.encode(text, padding=None, truncation=Truncation(_MOST_TOKENS))
        ids = np.array([encoded.ids or [0]], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        if output.ndim > 1:
            output = output[0] if self._first_token else output.mean(axis=0)
        vector: Vector = (output / (np.linalg.norm(output) or 1)).astype(np.float32)
        return vector

    def token_count(self, word: str) -> int:
        """Into how many tokens the model cuts a word: many, if it has never met it."""
        return len(self._tokenizer.encode(word, add_special_tokens=False, padding=None).ids)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
