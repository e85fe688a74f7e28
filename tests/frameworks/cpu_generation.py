"""Usage: cpu_generation.py MODEL PROMPT TOKENS

Prints what transformers' own generate() gives on the CPU. Exits 77 if the example cannot run.
"""

import inspect
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

name, prompt, tokens = sys.argv[1:]
try:
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
except OSError as error:
    print(f"cannot get the model {name}: {error}")
    sys.exit(77)
if "cache" not in inspect.signature(model.forward).parameters:
    print("this release of transformers is too old for the example")
    sys.exit(77)
inputs = tokenizer(prompt, return_tensors="pt")
print(tokenizer.decode(model.generate(**inputs, max_new_tokens=int(tokens), do_sample=False)[0]))
