"""convert_whisper.py SOURCE TARGET: converts OpenAI's Whisper weights for faster-whisper.

CTranslate2's own converter does the same, but needs a 3 GB download of PyTorch to read them.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors.numpy import load_file
from tokenizers import Tokenizer

source, target = map(Path, sys.argv[1:])
weights = load_file(source / "model.safetensors")
config = json.loads((source / "config.json").read_text())
generation = json.loads((source / "generation_config.json").read_text())


def set_linear(layer: Any, *names: str) -> None:
    """Fuses the named layers into one. Attention's keys have no bias."""
    parts = [(weights[f"{name}.weight"], weights.get(f"{name}.bias")) for name in names]
    layer.weight = np.concatenate([w for w, _ in parts])
    layer.bias = np.concatenate([np.zeros(len(w), w.dtype) if b is None else b for w, b in parts])


def set_norm(layer: Any, name: str) -> None:
    layer.gamma, layer.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]


def set_attention(attention: Any, name: str, *groups: list[str]) -> None:
    set_norm(attention.layer_norm, f"{name}_layer_norm")
    for layer, group in zip(attention.linear, [*groups, ["out"]], strict=True):
        set_linear(layer, *(f"{name}.{part}_proj" for part in group))


spec = WhisperSpec(
    config["encoder_layers"],
    config["encoder_attention_heads"],
    config["decoder_layers"],
    config["decoder_attention_heads"],
)
set_linear(spec.encoder.conv1, "model.encoder.conv1")
set_linear(spec.encoder.conv2, "model.encoder.conv2")
spec.decoder.embeddings.weight = weights["model.decoder.embed_tokens.weight"]
spec.decoder.projection.weight = spec.decoder.embeddings.weight
for stack, prefix in (spec.encoder, "model.encoder"), (spec.decoder, "model.decoder"):
    stack.position_encodings.encodings = weights[f"{prefix}.embed_positions.weight"]
    set_norm(stack.layer_norm, f"{prefix}.layer_norm")
    for index, block in enumerate(stack.layer):
        name = f"{prefix}.layers.{index}"
        set_attention(block.self_attention, f"{name}.self_attn", ["q", "k", "v"])
        if stack is spec.decoder:
            set_attention(block.attention, f"{name}.encoder_attn", ["q"], ["k", "v"])
        set_norm(block.ffn.layer_norm, f"{name}.final_layer_norm")
        set_linear(block.ffn.linear_0, f"{name}.fc1")
        set_linear(block.ffn.linear_1, f"{name}.fc2")

tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
spec.register_vocabulary([tokenizer.id_to_token(i) for i in range(config["vocab_size"])])
spec.config.suppress_ids = generation["suppress_tokens"]
spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
spec.config.lang_ids = sorted(generation["lang_to_id"].values())
spec.validate()
spec.optimize(quantization="int8")
target.mkdir(parents=True, exist_ok=True)
spec.save(str(target))
# Without it, faster-whisper would download one at every start.
shutil.copy(source / "tokenizer.json", target)
