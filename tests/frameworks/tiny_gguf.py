"""Writes a two-layer Llama with random weights and a vocabulary of bytes, in llama.cpp's format."""

import struct
from pathlib import Path

import numpy as np

# At a width of 128 llama.cpp picks a kernel that needs a warp to run in lockstep, and with HIDDEN
# equal to WIDTH a fused kernel overwrites its input. The stand-in GPU forgives neither.
WIDTH, HIDDEN, LAYERS, HEADS = 256, 512, 2, 4
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
TOKEN_KINDS = [2, 3, 3] + [6] * 256  # Unknown, control and byte.
ALIGNMENT = 32
METADATA = {
    "general.architecture": "llama",
    "llama.context_length": 512,
    "llama.embedding_length": WIDTH,
    "llama.feed_forward_length": HIDDEN,
    "llama.block_count": LAYERS,
    "llama.attention.head_count": HEADS,
    "llama.attention.layer_norm_rms_epsilon": 1e-5,
    "tokenizer.ggml.model": "llama",
    "tokenizer.ggml.tokens": TOKENS,
    "tokenizer.ggml.token_type": [np.int32(kind) for kind in TOKEN_KINDS],
}
VALUE_TYPES = {int: 4, np.int32: 5, float: 6, str: 8, list: 9}


def encode(value):
    if isinstance(value, str):
        return struct.pack("<Q", len(value)) + value.encode()
    if isinstance(value, list):
        head = struct.pack("<IQ", VALUE_TYPES[type(value[0])], len(value))
        return head + b"".join(map(encode, value))
    return struct.pack("<f" if isinstance(value, float) else "<i", value)


def tensor_shapes():
    yield from {"token_embd": (len(TOKENS), WIDTH), "output": (len(TOKENS), WIDTH)}.items()
    yield "output_norm", (WIDTH,)
    layer = {f"attn_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")}
    layer |= {"ffn_gate": (HIDDEN, WIDTH), "ffn_up": (HIDDEN, WIDTH), "ffn_down": (WIDTH, HIDDEN)}
    layer |= {"attn_norm": (WIDTH,), "ffn_norm": (WIDTH,)}
    for number in range(LAYERS):
        yield from ((f"blk.{number}.{name}", shape) for name, shape in layer.items())


def padded(data):
    return data + bytes(-len(data) % ALIGNMENT)


def write(path: Path) -> Path:
    """Matrices are float16, and norms float32."""
    random, shapes, data = np.random.default_rng(0), dict(tensor_shapes()), b""
    header = b"GGUF" + struct.pack("<IQQ", 3, len(shapes), len(METADATA))
    for key, value in METADATA.items():
        header += encode(key) + encode(VALUE_TYPES[type(value)]) + encode(value)
    for name, shape in shapes.items():
        is_matrix = len(shape) == 2
        header += encode(f"{name}.weight") + encode(len(shape))
        header += struct.pack(f"<{len(shape)}QIQ", *reversed(shape), is_matrix, len(data))
        # Large embeddings keep the text from settling on one token.
        values = random.standard_normal(shape) / (1 if name == "token_embd" else shape[-1] ** 0.5)
        data += padded(
            (values.astype("<f2") if is_matrix else (values + 1).astype("<f4")).tobytes()
        )
    path.write_bytes(padded(header) + data)
    return path
