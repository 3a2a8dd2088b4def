# What this machine offers, and the kernels chosen for it.

cdef extern from "cpu.h":
    bint nsm_has_avx2()
    bint nsm_has_avx512()

cdef const Kernels* kernels = NULL


def supported_instruction_sets():
    usable = {"baseline": True, "avx2": nsm_has_avx2(), "avx512": nsm_has_avx512()}
    return [name for name in usable if usable[name]]


def use_kernels(capsule):
    global kernels
    kernels = <const Kernels*>PyCapsule_GetPointer(capsule, "nsmfast.kernels")


def openmp_threads():
    return omp_get_max_threads()
