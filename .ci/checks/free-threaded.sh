# A Python without the GIL, for which there is no abi3. polars has no build for it.
conda_env "$work/python" "python=3.14=*_cp314t" pip
copy_sources "$work/source"
"$work/python/bin/python" -m pip install -q --root-user-action ignore "$work/source" \
    pytest pandas mpmath joblib
installed_tests "$KERNEL_TESTS engine/test_threads.py engine/test_process.py test_fuzz.py \
    dynamics/test_narx.py test_saving.py" "$work/python/bin/python"
