"""convert.py FOLDER OUT: writes a SmolLM2 checkpoint as GGUF. llama.cpp's own converter would need PyTorch."""

import json
import sys
from pathlib import Path

import gguf
import numpy

folder, out = map(Path, sys.argv[1:])
config, tokenizer, chat = (
    json.loads((folder / name).read_bytes()) for name in ("config.json", "tokenizer.json", "tokenizer_config.json")
)
heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}

writer = gguf.GGUFWriter(out, "llama", use_temp_file=True)
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_head_count(heads["attn_q"])
writer.add_head_count_kv(heads["attn_k"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
writer.add_token_merges(tokenizer["model"]["merges"])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)
writer.add_chat_template(chat["chat_template"])

data = numpy.memmap(folder / "model.safetensors", mode="r")
start = 8 + int(data[:8].view("<u8")[0])
entries = json.loads(data[8:start].tobytes())
entries.pop("__metadata__", None)
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for key, entry in entries.items():
    assert entry["dtype"] == "BF16", f"{key} is {entry['dtype']}, not BF16"
    name = names.get_name(key, try_suffixes=[".weight"])
    first, last = entry["data_offsets"]
    tensor = data[start + first : start + last].view("<u2").reshape(entry["shape"])
    if tensor.ndim == 1:
        writer.add_tensor(name, (tensor.astype("<u4") << 16).view("<f4"))
        continue
    # Transformers rotates the two halves of a head against each other, and llama.cpp neighbouring rows.
    if count := heads.get(name.split(".")[-2]):
        tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    writer.add_tensor(name, tensor, raw_dtype=gguf.GGMLQuantizationType.BF16)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
