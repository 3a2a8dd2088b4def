"""The inner loops: one source, compiled once for each instruction set.

Every question that the package asks of the samples is a set of *goals*. A goal wants the samples
for which ``weight * label - base + slope * distance <= limit``, and lowers its limit as it finds
them. The ceiling, the floor and the nearest neighbour are three goals of one search.

Vector code only rules samples out, and errs on the side of keeping them. What survives goes
through the scalar routines of ``canonical.pxd``, which alone decide a result. That is why the bits
do not depend on the instruction set, the method or the order of the work.
"""
