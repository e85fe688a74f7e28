"""Greedy generation with Hugging Face transformers: a static cache and a captured decode step.

It prints the prompt's continuation, which is the same with and without --eager. --bug plants a
mistake that only graph replay is exposed to, and that a short text need not show. The model is
downloaded on first use. Written for transformers 5.27.
"""

import argparse
from collections.abc import Callable

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer, StaticCache


class Generator:
    """One sequence. A decode step reads `token` and `position`, and appends to the cache."""

    def __init__(self, name: str, length: int) -> None:
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).cuda()
        self.cache = StaticCache(config=self.model.config, max_cache_len=length)
        self.token = torch.zeros(1, 1, dtype=torch.long).cuda()
        self.position = torch.zeros(1, 1, dtype=torch.long).cuda()

    def predict(self, tokens: Tensor, positions: Tensor) -> Tensor:
        output = self.model(tokens, position_ids=positions, cache=self.cache, logits_to_keep=1)
        return output.logits.argmax(-1)

    def decode(self) -> Tensor:
        return self.predict(self.token, self.position)

    def capture_decode(self) -> Callable[[], Tensor]:
        warm_up = torch.cuda.Stream()
        warm_up.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(warm_up):
            self.decode()
        torch.cuda.current_stream().wait_stream(warm_up)
        self.cache.reset()

        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            predicted = self.decode()

        def replay() -> Tensor:
            graph.replay()
            return predicted

        return replay


def generate(options: argparse.Namespace, prompt: list[int]) -> list[int]:
    generator = Generator(options.model, len(prompt) + options.tokens)
    decode = generator.decode if options.eager else generator.capture_decode()

    tokens, positions = torch.tensor([prompt]), torch.arange(len(prompt)).unsqueeze(0)
    predicted = generator.predict(tokens.cuda(), positions.cuda())
    output = [int(predicted)]
    generator.position.fill_(len(prompt))
    while len(output) < options.tokens:
        generator.token.copy_(predicted)
        predicted = decode()
        output.append(int(predicted))
        if options.bug:
            # This makes a new tensor, and the graph goes on reading the old one.
            generator.position = generator.position + 1
        else:
            generator.position += 1
    return output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eager", action="store_true", help="do not use a CUDA graph")
    parser.add_argument("--bug", action="store_true", help="advance the position out of place")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name or a folder")
    parser.add_argument("--prompt", default="In the beginning")
    parser.add_argument("--tokens", type=int, default=6, help="how many to generate")
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    prompt = tokenizer.encode(options.prompt)
    if not prompt or options.tokens < 1:
        parser.error("--prompt must not be empty, and --tokens must be at least 1")
    torch.set_grad_enabled(False)
    print(options.prompt + tokenizer.decode(generate(options, prompt)))


if __name__ == "__main__":
    main()
