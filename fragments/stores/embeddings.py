"""The optional sentence model, which turns a text into a vector that stands for its meaning.

It runs in this process, from files in `METIS_HOME`. It only orders and suggests, so whatever uses
it must also work without it. The gate never uses it.
"""

import json
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeAlias

from django.conf import settings

from audit.doors.verbs import Result
from audit.refusals import Conflict, InvalidInput

if TYPE_CHECKING:
    from numpy.typing import NDArray

logger = logging.getLogger(__name__)

Vectors: TypeAlias = "NDArray[Any]"

DEFAULT = "Xenova/all-MiniLM-L6-v2"
ALIKE = 0.6  # the likeness at which two short texts say much the same

_LIBRARIES = ("huggingface_hub", "onnxruntime", "tokenizers")
# Where publishers put the network. The first two have 8-bit weights, and are a quarter of the size.
_NETWORKS = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx")
_TOKENIZER, _POOLING = "tokenizer.json", "1_Pooling/config.json"
_MOST_TOKENS = 256
_RECALLED = 2_000
_UNRELATED = (
    "Grease the bearing every month.",
    "The invoice was sent to the wrong address.",
    "Where can visitors park?",
    "This batch of paint is too pale.",
    "She forgot her password again.",
)

_loading = Lock()


class Installed(Result):
    name: str
    digest: str  # of its files. A stored vector carries it, since two models' do not compare
    baseline: float = 0  # the cosine of unrelated texts: near 0 for some models, 0.7 for others
    at: float = 0  # when, so that a server tries again if a damaged model is installed afresh


class Model:
    def __init__(self, folder: Path, about: Installed) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or the library reports its use to its maker
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        self.about = about
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a server's other cores are answering other agents
        self._network = onnxruntime.InferenceSession(
            folder / "model.onnx", options, providers=["CPUExecutionProvider"]
        )
        tokenizer = Tokenizer.from_file(folder / _TOKENIZER)
        tokenizer.padding, tokenizer.truncation = None, Truncation(_MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        pooling = (
            json.loads((folder / _POOLING).read_bytes()) if (folder / _POOLING).exists() else {}
        )
        self._tokens_pooled = 1 if pooling.get("pooling_mode_cls_token") else _MOST_TOKENS
        self.size = len(self.embed("pump " * _MOST_TOKENS))  # so one that reads less never loads
        self.recall = lru_cache(maxsize=_RECALLED)(self.embed)  # for texts with no stored vector

    def embed(self, text: str) -> Vectors:
        """One text at a time, since with 8-bit weights its vector would depend on its batch."""
        import numpy as np

        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        asked = {one.name: given[one.name] for one in self._network.get_inputs()}
        vector: Vectors = self._network.run(None, asked)[0][0, : self._tokens_pooled].mean(axis=0)
        vector /= np.linalg.norm(vector)
        return vector


def likeness(cosine: Any, model: Installed) -> Any:
    """Puts a cosine, or an array of them, on one scale for every model: 0 unrelated, 1 the same."""
    return (cosine - model.baseline) / (1 - model.baseline)


def compare(texts: Sequence[str], others: Sequence[str]) -> "Vectors | None":
    """The likeness of each text to each other one, or None if there is no model that works."""
    if not (texts and others and (model := loaded())):
        return None
    import numpy as np

    rows, columns = (np.array([*map(model.recall, some)]) for some in (texts, others))
    table: Vectors = likeness(rows @ columns.T, model.about)
    return table


def installed() -> Installed | None:
    """Read afresh each time, so that a running server follows `metis embeddings`."""
    try:
        return Installed.model_validate_json((_home() / "installed.json").read_bytes())
    except (OSError, ValueError):
        return None


def loaded() -> Model | None:
    if not (about := installed()):
        return None
    with _loading:
        return _load(_home() / about.digest, about.model_dump_json())


@lru_cache(maxsize=1)
def _load(folder: Path, about: str) -> Model | None:
    try:
        return Model(folder, Installed.model_validate_json(about))
    except Exception as error:  # an agent still gets its answer, and any stop in it
        logger.error("The embedding model cannot be loaded, so words alone are used: %r", error)
        return None


def install(source: str = DEFAULT) -> Installed:
    """From a folder, or else from the Hugging Face Hub. A failure leaves the last model in use."""
    if not all(map(find_spec, _LIBRARIES)):
        raise Conflict("Search by meaning needs Metis's `embeddings` extra; install that first.")
    _home().mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=settings.METIS_HOME) as scratch:
        stage, folder = Path(scratch, "model"), Path(source).expanduser()
        is_local = folder.exists() or folder.is_absolute() or source.startswith(".")
        _copy(source, folder if is_local else _download(source, Path(scratch, "hub")), stage)
        about = _tried(stage, source)
        shutil.rmtree(_home() / about.digest, ignore_errors=True)  # it may be a damaged copy
        stage.rename(_home() / about.digest)
        (note := Path(scratch, "installed.json")).write_text(about.model_dump_json(), "utf-8")
        note.replace(_home() / note.name)
    for earlier in _home().glob("*/"):
        if earlier.name != about.digest:
            shutil.rmtree(earlier, ignore_errors=True)
    return about


def uninstall() -> None:
    if _home().exists():
        shutil.rmtree(_home())


def _download(name: str, folder: Path) -> Path:
    from huggingface_hub import list_repo_files, snapshot_download

    try:
        offered = list_repo_files(name)
        network = [path for path in _NETWORKS if path in offered][:1]
        snapshot_download(name, allow_patterns=[*network, _TOKENIZER, _POOLING], local_dir=folder)
    except Exception as error:  # the library raises its HTTP client's errors as well as its own
        raise InvalidInput(
            f"{name} is no folder, and could not be downloaded ({_first_line(error)}). "
            "On a closed network, give a folder that holds the model."
        ) from error
    return folder


def _copy(name: str, source: Path, stage: Path) -> None:
    network = next((path for path in (*_NETWORKS, "model.onnx") if (source / path).is_file()), "")
    if not (network and (source / _TOKENIZER).is_file()):
        raise InvalidInput(f"{name} needs onnx/model.onnx and {_TOKENIZER}; choose an ONNX model.")
    (stage / _POOLING).parent.mkdir(parents=True)
    for path, copy in ((network, "model.onnx"), (_TOKENIZER, _TOKENIZER), (_POOLING, _POOLING)):
        if (source / path).is_file():
            shutil.copyfile(source / path, stage / copy)


def _tried(folder: Path, name: str) -> Installed:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    digest = sha256(b"".join(sha256(path.read_bytes()).digest() for path in files)).hexdigest()[:16]
    try:
        model = Model(folder, Installed(name=name, digest=digest))
        cosines = [float(a @ b) for a, b in combinations(map(model.embed, _UNRELATED), 2)]
    except Exception as error:  # ONNX Runtime's errors have no other base in common
        raise InvalidInput(
            f"{name} is no sentence model that runs: {_first_line(error)}"
        ) from error
    if not (baseline := sum(cosines) / len(cosines)) < 0.95:
        raise InvalidInput(f"{name} does not tell unrelated sentences apart; choose another.")
    return Installed(name=name, digest=digest, baseline=baseline, at=time.time())


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _home() -> Path:
    return Path(settings.METIS_HOME, "embeddings")
