"""A causal language model on the CPU, whose key-value cache lasts from call to call.

CTranslate2 keeps no cache between calls, so every key would rerun the whole context. These
kernels run a Llama-architecture model from int8 weights instead.
"""
