from libc.stdint cimport uint32_t, uint64_t


cdef extern from "simd.h" nogil:
    enum:
        PARTS  # registers in a vector
        SAMPLES_PER_LOAD  # how many samples' running sums fit in the registers

    ctypedef struct vec:
        pass

    vec v_load(const double* source)
    void v_store(double* target, vec a)
    vec v_all(double value)
    vec v_add(vec a, vec b)
    vec v_sub(vec a, vec b)
    vec v_mul(vec a, vec b)
    vec v_div(vec a, vec b)
    vec v_min(vec a, vec b)  # b where a is NaN
    vec v_max(vec a, vec b)  # b where a is NaN
    vec v_and(vec a, vec b)
    vec v_or(vec a, vec b)
    vec v_abs(vec a)
    vec v_sqrt(vec a)
    vec v_fma(vec a, vec b, vec c)  # a·b + c, fused where the processor can
    vec v_pick(vec a, vec b, vec x, vec y)  # x where a ≤ b, else y
    vec v_into_exponent(vec a)  # the bits, shifted left by 52
    vec v_from_exponent(vec a)  # the bits, shifted right by 52
    uint32_t v_at_most(vec a, vec b)  # a bit for each lane where a ≤ b
    double v_least(vec a)
    void v_store_floats(float* target, vec a)

    ctypedef struct floats:  # sixteen
        pass

    floats f_load(const float* source)
    void f_store(float* target, floats a)
    floats f_join(vec first, vec second)
    floats f_bits(uint32_t bits)  # in every lane, only to be picked and stored
    floats f_all(float value)
    floats f_add(floats a, floats b)
    floats f_sub(floats a, floats b)
    floats f_mul(floats a, floats b)
    floats f_sqrt(floats a)
    floats f_pick(floats a, floats b, floats x, floats y)  # x where a ≤ b, else y
    floats f_min(floats a, floats b)
    floats f_max(floats a, floats b)
    floats f_abs(floats a)
    floats f_fma(floats a, floats b, floats c)
    uint32_t f_at_most(floats a, floats b)

    void prefetch(const double* address)
    int lowest_bit(uint64_t bits)
    int pop_lowest(uint64_t* bits)  # and clears it
    double from_bits(uint64_t bits)
    uint64_t to_bits(double value)
