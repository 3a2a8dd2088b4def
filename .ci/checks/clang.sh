# An install from a git URL, built by clang with LLVM's OpenMP.
CC=clang "$python" -m pip install -q --no-deps --target "$work/site" "git+file://$root"
main_job env PYTHONPATH="$work/site" "$python"
installed_tests "$KERNEL_TESTS $CORE_TESTS" env PYTHONPATH="$work/site" "$python"
