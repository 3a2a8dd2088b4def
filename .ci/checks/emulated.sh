# The Linux wheels under qemu: on Arm, and on x86 processors without AVX and without AVX-512.
unset OPENBLAS_CORETYPE # it would force numpy onto instructions that these processors lack

emulate() {
    local arch=$1 processor=$2 tests=$3
    if [ ! -d "$work/$arch" ]; then
        "$python" -m pip install -q --target "$work/$arch" --only-binary :all: --python-version 3.11 \
            --platform "manylinux2014_$arch" --platform "manylinux_2_28_$arch" \
            "$(wheel_for manylinux "$arch")" mpmath pandas pytest
    fi
    echo "-- $processor"
    installed_tests "$tests" env PYTHONPATH="$work/$arch" \
        "qemu-$arch" -cpu "$processor" -L "/usr/$arch-linux-gnu" "$root/build/$arch/python/bin/python" \
        2>&1 | grep -v "TCG doesn't support requested feature"
}

emulate aarch64 cortex-a72 "$KERNEL_TESTS $(echo model/test_{gradient,bounds_over}.py) \
    dynamics/test_records.py"
# These processors' kernels also run natively, so the slowest test is left out.
for processor in Nehalem Haswell; do
    PYTEST_ADDOPTS="-k 'not test_ties_at_every_scale'" emulate x86_64 $processor "$KERNEL_TESTS"
done
