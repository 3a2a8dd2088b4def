# The core and the exported C under AddressSanitizer and UBSan.
export NSMFAST_CFLAGS="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
copy_sources "$work/source"
CFLAGS="$NSMFAST_CFLAGS -g" LDFLAGS=$NSMFAST_CFLAGS \
    "$python" -m pip install -q --no-deps --target "$work/site" "$work/source"
# Python keeps memory until it exits, so leaks are measured in tests/engine/test_stress.py.
installed_tests "$KERNEL_TESTS $CORE_TESTS base/test_inputs.py dynamics/test_narx.py \
    test_fuzz.py export/test_export_c.py" env PYTHONPATH="$work/site" PYTHONMALLOC=malloc \
    PYTEST_ADDOPTS=--capture=sys ASAN_OPTIONS=detect_leaks=0 \
    LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)" "$python"
