"""The program that holds the embedded model. `engine` runs it by path, so it imports no storm.

It reads its options as a line of JSON, answers with one line, and serves until its input closes,
which happens however the parent ends.
"""

import ctypes
import json
import os
import signal
import sys
from typing import Any


def load_kernels(path: str) -> None:
    """Before xllamacpp is imported, so that the system links its calls to these functions."""
    kernels = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    from xllamacpp import xllamacpp

    stock = ctypes.CDLL(xllamacpp.__file__)
    kernels.storm_connect(
        stock.ggml_compute_forward_mul_mat_tiled, stock.quantize_row_q8_K, stock.ggml_barrier
    )


def _parameters(options: dict[str, Any]) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path, params.chat_template = options["path"], options["chat_template"]
    params.n_ctx, params.n_parallel, params.kv_unified = options["context"], options["slots"], True
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = options["threads"]
    params.cpuparams.poll = params.cpuparams_batch.poll = 0
    # Mapped weights would be resident twice, because the CPU's kernels repack them.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    # An idle slot keeps its prompt, so that even a shared instruction is read only once.
    params.cache_idle_slots, params.slot_prompt_similarity, params.cache_ram_mib = False, 0.02, 256
    params.enable_reasoning = 0
    params.api_keys, params.cors_origins = [options["key"]], ""
    params.ui = params.endpoint_slots = False
    params.verbosity, params.warmup = 0, False
    return params


def serve(params: Any) -> tuple[Any, bool]:
    """A server on the build's GPU if it has one, and whether it had to give way to the CPU."""
    import xllamacpp

    try:
        return xllamacpp.Server(params), False
    except (RuntimeError, MemoryError):
        # xllamacpp doesn't always fit the layers to the GPU's free memory, as llama-server does.
        if not any(device["type"].name.endswith("GPU") for device in xllamacpp.get_device_info()):
            raise
    params.n_gpu_layers, params.no_op_offload = 0, True
    return xllamacpp.Server(params), True


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent may outlive a Ctrl-C, as a REPL does
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a library prints is no answer
    options = json.loads(sys.stdin.readline())
    if options["kernels"]:
        load_kernels(options["kernels"])
    server, left_gpu = serve(_parameters(options))
    try:
        address = server.listening_address
        print(json.dumps({"address": address, "left_gpu": left_gpu}), file=answer, flush=True)
        sys.stdin.read()
    finally:
        os._exit(0)  # an orderly exit would wait for the batch in hand, or crash under it


if __name__ == "__main__":
    main()
