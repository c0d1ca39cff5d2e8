"""Has llama.cpp multiply seeded matrices: `python -m tests.lm.products OUT.npz KERNELS`."""

import ctypes
import itertools
import sys
from ctypes import c_bool, c_int64, c_size_t, c_void_p

import numpy as np

from storm.lm.llama_server import load_kernels

KINDS = {"Q4_0": 2, "Q4_K": 12, "Q5_K": 13, "Q6_K": 14}  # Q5_K has no kernel of ours
WIDTH, OUTPUTS, THREADS = 768, 72, 2


class Context(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("buffer", c_void_p), ("no_alloc", c_bool))


def main(out, library):
    if library:
        load_kernels(library)
    from xllamacpp import xllamacpp

    llama = ctypes.CDLL(xllamacpp.__file__)

    def call(name, *arguments):
        llama_function = getattr(llama, name)
        llama_function.restype = c_void_p
        wide = (c_int64(each) if isinstance(each, int) else each for each in arguments)
        return c_void_p(llama_function(*wide))

    call("ggml_cpu_init")
    repacking = call("_Z35ggml_backend_cpu_repack_buffer_typev")
    random, found = np.random.default_rng(0), {}
    for (name, kind), tokens in itertools.product(KINDS.items(), (1, 2, 4, 8, 47)):
        weights = random.standard_normal((OUTPUTS, WIDTH), "f4")
        inputs = random.standard_normal((tokens, WIDTH), "f4")
        # The largest products that the kernels' 16-bit sums can meet.
        weights[0], weights[1], inputs[0] = 1, 1, -1
        weights[:2, ::16] = -1
        weights[1] *= -1
        packed = np.zeros(weights.nbytes, "u1")
        size = call(
            "ggml_quantize_chunk", kind, weights.ctypes, packed.ctypes, 0, OUTPUTS, WIDTH, 0
        )
        holder = call("ggml_init", Context(2**16, None, True))
        matrix = call("ggml_new_tensor_2d", holder, kind, WIDTH, OUTPUTS)
        place = repacking if name.startswith("Q4") else call("ggml_backend_cpu_buffer_type")
        call("ggml_backend_alloc_ctx_tensors_from_buft", holder, place)
        call("ggml_backend_tensor_set", matrix, packed.ctypes, 0, size)
        context = call("ggml_init", Context(2**23, None, False))
        given = call("ggml_new_tensor_2d", context, 0, WIDTH, tokens)
        ctypes.memmove(call("ggml_get_data", given), inputs.ctypes, inputs.nbytes)
        product, graph = (
            call("ggml_mul_mat", context, matrix, given),
            call("ggml_new_graph", context),
        )
        call("ggml_build_forward_expand", graph, product)
        call("ggml_graph_compute_with_ctx", context, graph, THREADS)
        found[f"{name} {tokens}"] = result = np.zeros((tokens, OUTPUTS), "f4")
        ctypes.memmove(result.ctypes, call("ggml_get_data", product), result.nbytes)
    np.savez(out, **found)


if __name__ == "__main__":
    main(*sys.argv[1:])
