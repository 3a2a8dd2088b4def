# A vector pow, good to a relative 1e-13 or so, which is all that ruling samples out needs.

cdef inline vec logarithm(vec x) noexcept nogil:
    """log2 of positive normal numbers, from the series of atanh."""
    cdef double two_52 = 4503599627370496.0
    cdef int term
    cdef vec biased = v_or(v_from_exponent(v_mul(x, v_all(M_SQRT2))), v_all(two_52))
    cdef vec whole = v_sub(biased, v_all(two_52 + 1023))
    cdef vec mantissa = v_mul(x, v_into_exponent(v_sub(v_all(two_52 + 1023), whole)))
    cdef vec ratio = v_div(v_sub(mantissa, v_all(1)), v_add(mantissa, v_all(1)))
    cdef vec square = v_mul(ratio, ratio), series = v_all(2 / M_LN2 / 15)
    for term in range(7):
        series = v_fma(series, square, v_all(2 / M_LN2 / (13 - 2 * term)))
    return v_fma(series, ratio, whole)


cdef inline vec exponential(vec x, bint fused) noexcept nogil:
    """2^x for |x| < 1022, from Taylor's series. Unfused, its bits are the same everywhere."""
    cdef double rounder = 6755399441055744.0 + 1023  # leaves the biased exponent in the low bits
    cdef double coefficient = 1.0 / 39916800  # 1/11!
    cdef int term
    cdef vec biased = v_add(x, v_all(rounder))
    cdef vec rest = v_mul(v_sub(x, v_sub(biased, v_all(rounder))), v_all(M_LN2))
    cdef vec series = v_all(coefficient)
    for term in range(11):
        coefficient *= 11 - term
        if fused:
            series = v_fma(series, rest, v_all(coefficient))
        else:
            series = v_add(v_mul(series, rest), v_all(coefficient))
    return v_mul(series, v_into_exponent(biased))


cdef inline vec power(vec x, double exponent) noexcept nogil:
    cdef vec scaled = v_mul(logarithm(v_max(x, v_all(TINY))), v_all(exponent))
    return exponential(v_max(scaled, v_all(-1000)), True)
