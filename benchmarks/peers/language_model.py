"""Seconds to type the JSON lines on stdin with SmolLM2 in transformers, keeping its cache.

It does the least that could serve: one pass for each word's context, and a mask for the typed
letters. It offers one-token words only, and corrects nothing.
"""

import json
import re
import sys
import time
from bisect import bisect_left

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

NAME = "HuggingFaceTB/SmolLM2-135M"


def suggester(dtype):
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype=dtype)
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    pieces = sorted((p[1:].lower(), at) for p, at in tokenizer.get_vocab().items() if p[0] == "Ġ")
    words, order = [word for word, _ in pieces], torch.tensor([at for _, at in pieces])
    cache, read, scores = DynamicCache(), [], None

    def suggest(text):
        nonlocal cache, read, scores
        typed = re.search(r"\w*$", text)[0]
        ids = [0, *tokenizer(text[: len(text) - len(typed)].rstrip()).input_ids]
        if ids != read:
            if ids[: len(read)] != read:
                cache, read = DynamicCache(), []
            new = torch.tensor([ids[len(read) :]])
            scores, read = model(new, past_key_values=cache, logits_to_keep=1).logits[0, -1], ids
        low, high = (bisect_left(words, typed.lower() + end) for end in ("", "\U0010ffff"))
        best = scores[order[low:high]].topk(min(3, high - low)).indices
        return [words[low + at] for at in best.tolist()]

    return suggest


def main():
    lines, seconds = json.load(sys.stdin), {}
    for dtype in (torch.float32, torch.bfloat16):
        suggest = suggester(dtype)
        suggest("Warm up w")
        start = time.perf_counter()
        for line in lines:
            for end in range(len(line)):
                suggest(line[:end])
        seconds[f"transformers, {str(dtype).removeprefix('torch.')}"] = time.perf_counter() - start
    print(json.dumps(seconds))


if __name__ == "__main__":
    with torch.inference_mode():
        main()
