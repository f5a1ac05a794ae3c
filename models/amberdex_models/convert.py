"""A checkpoint in safetensors as an int8 ONNX graph for one text a call, without PyTorch."""

import json
from pathlib import Path

# Importing onnx, as the graphs do, also teaches numpy the bfloat16 in which some checkpoints come.
from safetensors.numpy import load_file

from amberdex._core.errors import UnusableIndex
from amberdex_models.bert import Bert, is_plain_bert
from amberdex_models.modernbert import ModernBert, is_plain_modernbert


def convert(weights: Path, config_path: Path) -> bytes:
    config = json.loads(config_path.read_text(encoding="utf-8"))
    if is_plain_bert(config):
        return Bert(load_file(weights), config).to_onnx()
    if is_plain_modernbert(config):
        return ModernBert(load_file(weights), config).to_onnx()
    raise UnusableIndex(
        f"{config_path} is not plain BERT or ModernBERT, which are all that convert. Export it to ONNX."
    )
