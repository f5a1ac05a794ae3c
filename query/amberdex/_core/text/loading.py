"""A model's two files, as the libraries' objects. Each load runs mostly outside Python's lock."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer


def import_onnxruntime() -> Any:
    # Its telemetry starts at import, writes under HOME and uploads; the API call to stop it comes too late.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # Left to itself it would import numpy from the inside out, which fails while another thread imports numpy.
    import numpy  # noqa: F401
    import onnxruntime

    return onnxruntime


def load_session(path: Path) -> Any:
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return runtime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"], enable_fallback=False)


def load_tokenizer(path: Path) -> "CompiledTokenizer":
    from tokenizers import Tokenizer

    return Tokenizer.from_str(path.read_text(encoding="utf-8")).compile()
