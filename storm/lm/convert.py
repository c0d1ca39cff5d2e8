"""Turn SmolLM safetensors into a GGUF, one tensor at a time, without torch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import ml_dtypes  # noqa: F401  Importing it teaches numpy bfloat16.
import numpy as np
import orjson
from gguf import GGMLQuantizationType as Kind
from safetensors import SafetensorError, safe_open

from storm.core.errors import ModelError

CHATML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
# SmolLM3's own template inserts today's date and turns reasoning on. An empty block turns it off.
SMOLLM3_CHAT = CHATML.replace("assistant\\n", "assistant\\n<think>\\n\\n</think>\\n")
ROWS_AT_ONCE = 256  # small enough for the quantiser's temporaries to stay in the CPU's cache


class Family(NamedTuple):
    architecture: gguf.MODEL_ARCH
    pre_tokenizer: str
    chat_template: str


# By model type and vocabulary: other Llamas need other tokenizers, and would talk nonsense.
FAMILIES = {
    ("smollm3", 128256): Family(gguf.MODEL_ARCH.SMOLLM3, "llama-bpe", SMOLLM3_CHAT),
    ("llama", 49152): Family(gguf.MODEL_ARCH.LLAMA, "smollm", CHATML),
}


class Tensor(NamedTuple):
    file: Path
    source: str
    name: str
    shape: list[int]

    @property
    def kind(self) -> Kind:
        if len(self.shape) == 1:
            return Kind.F32
        return Kind.Q4_0 if self.name.startswith("blk.") else Kind.Q8_0


def family_of(config_file: Path) -> Family:
    config = orjson.loads(config_file.read_bytes())
    family = FAMILIES.get((config.get("model_type"), config.get("vocab_size")))
    if family is None:
        raise ModelError(
            "Only SmolLM2 and SmolLM3 safetensors can be converted, and this is another model "
            f"(type '{config.get('model_type')}'). Name a GGUF of it: --model local:FILE.gguf"
        )
    return family


def convert(folder: Path, target: Path, report: Callable[[float], None]) -> None:
    """Write `target` whole or not at all. `report` hears the share that is done."""
    draft = target.with_suffix(".tmp")
    try:
        _write(folder, draft, report)
        draft.replace(target)
    except (OSError, SafetensorError, ValueError, KeyError) as error:
        raise ModelError(
            f"Can't convert the weights in {folder}: {error}. Check that they are complete and "
            f"that {target.parent} has free space, then run the command again."
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def _write(folder: Path, target: Path, report: Callable[[float], None]) -> None:
    family = family_of(folder / "config.json")
    config = orjson.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[family.architecture])
    _describe_model(writer, config)
    _describe_tokenizer(writer, folder, config, family)
    tensors = _list_tensors(folder, family, config["num_hidden_layers"])
    for tensor in tensors:
        size = int(np.prod(gguf.quant_shape_to_byte_shape(tensor.shape, tensor.kind)))
        writer.add_tensor_info(tensor.name, tensor.shape, np.dtype("f4"), size, tensor.kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, tensor in enumerate(tensors):
            report(done / len(tensors))
            writer.write_tensor_data(_quantized(tensor, config))
    finally:
        writer.close()


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config.get("rope_parameters", config)["rope_theta"]))
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any], family: Family
) -> None:
    tokenizer = orjson.loads((folder / "tokenizer.json").read_bytes())
    tokens = [f"[PAD{number}]" for number in range(config["vocab_size"])]
    types = [gguf.TokenType.UNUSED] * len(tokens)
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number], types[number] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], types[added["id"]] = added["content"], kind
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(family.chat_template)


def _list_tensors(folder: Path, family: Family, layers: int) -> list[Tensor]:
    names = gguf.get_tensor_name_map(family.architecture, layers)
    tensors = []
    for file in sorted(folder.glob("*.safetensors")):
        with safe_open(file, "numpy") as weights:
            for source in weights.keys():  # noqa: SIM118  It is not a dict.
                if name := names.get_name(source, try_suffixes=(".weight",)):
                    shape = weights.get_slice(source).get_shape()
                    tensors.append(Tensor(file, source, name, shape))
    if not tensors:
        raise ValueError("no .safetensors file holds any")
    return tensors


def _quantized(tensor: Tensor, config: dict[str, Any]) -> np.ndarray:
    # Opened for each tensor, so that the pages read don't pile up in resident memory.
    with safe_open(tensor.file, "numpy") as weights:
        values: np.ndarray = weights.get_tensor(tensor.source)
    if tensor.kind == Kind.F32:
        return values.astype(np.float32)
    if tensor.name.endswith(("attn_q.weight", "attn_k.weight")):
        # llama.cpp rotates neighbouring rows of a head; the checkpoint pairs its two halves.
        half = config["hidden_size"] // config["num_attention_heads"] // 2
        values = values.reshape(-1, 2, half, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
    return np.concatenate(
        [
            gguf.quantize(values[row : row + ROWS_AT_ONCE].astype(np.float32), tensor.kind)
            for row in range(0, len(values), ROWS_AT_ONCE)
        ]
    )
