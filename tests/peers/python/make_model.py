"""Downloads SmolLM2-135M-Instruct and writes it, as GGUF, to the path given.

Its makers publish safetensors, and conda-forge's llama.cpp comes without a converter.
"""

import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gguf import (
    MODEL_ARCH,
    GGMLQuantizationType,
    GGUFWriter,
    TensorNameMap,
    TokenType,
    quantize,
)
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Pinned by content, since a mirror may serve only the main branch.
SHA256 = {
    "config.json": "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a",
    "tokenizer.json": "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c",
    "tokenizer_config.json": "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df",
    "model.safetensors": "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
}

Weights = NDArray[np.float32]


def download(name: str) -> bytes:
    content = Path(hf_hub_download(REPOSITORY, name)).read_bytes()
    if hashlib.sha256(content).hexdigest() != SHA256[name]:
        sys.exit(f"{name} of {REPOSITORY} is not the pinned file. Review it, then update SHA256.")
    return content


def describe_network(writer: GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])


def describe_tokenizer(writer: GGUFWriter, config: dict[str, Any]) -> None:
    tokenizer = json.loads(download("tokenizer.json"))
    spelling = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [TokenType.NORMAL] * len(spelling)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([spelling[number] for number in range(len(spelling))])
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_add_bos_token(False)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(json.loads(download("tokenizer_config.json"))["chat_template"])


def tensors(safetensors: bytes) -> Iterator[tuple[str, Weights]]:
    """The file is the length of a JSON index, the index, and then bfloat16 data."""
    data_start = 8 + int.from_bytes(safetensors[:8], "little")
    index = json.loads(safetensors[8:data_start])
    index.pop("__metadata__", None)
    data = memoryview(safetensors)[data_start:]
    for name, entry in index.items():
        start, end = entry["data_offsets"]
        # A bfloat16 is the upper half of a float32.
        bits = np.left_shift(np.frombuffer(data[start:end], np.uint16), 16, dtype=np.uint32)
        yield name, bits.view(np.float32).reshape(entry["shape"])


def interleave_halves(weights: Weights, heads: int) -> Weights:
    """Rotary embedding pairs a head's two halves in transformers, and neighbours in llama.cpp."""
    first, second = np.split(np.arange(len(weights)).reshape(heads, -1), 2, axis=1)
    return weights[np.stack([first, second], axis=-1).ravel()]


def convert(target: Path) -> None:
    config = json.loads(download("config.json"))
    writer = GGUFWriter(target, "llama")
    describe_network(writer, config)
    describe_tokenizer(writer, config)

    gguf_names = TensorNameMap(MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, weights in tensors(download("model.safetensors")):
        layer = name.removesuffix(".weight")
        if heads := rotated.get(layer.rpartition(".")[2]):
            weights = interleave_halves(weights, heads)
        # llama.cpp wants the norms, which are the only vectors, unquantised.
        kind = GGMLQuantizationType.Q8_0 if weights.ndim > 1 else GGMLQuantizationType.F32
        writer.add_tensor(f"{gguf_names[layer]}.weight", quantize(weights, kind), raw_dtype=kind)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]))
