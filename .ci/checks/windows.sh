# The Windows wheel, in Windows' own Python under Wine, with a MinGW for the exported C.
conda_env "$work/python" --platform win-64 --no-pyc python=3.11 m2w64-gcc
wheel=$(wheel_for win_amd64)
export WINEPREFIX=$work/wine WINEDEBUG=-all
export WINEPATH="$work/python/Library/bin;$work/python/Library/mingw-w64/bin"
export WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml=" # Microsoft's own pow and exp, and not Wine's
trap 'wineserver -k || true; rm -rf "$work"' EXIT

# It needs a pipe to write to. With random addresses, Wine now and then fails to start a process.
windows_python() { setarch -R wine "$work/python/python.exe" "$@" </dev/null 2>&1 | cat; }

# This pip goes by Linux's markers, so what only Windows needs is named. Newer builds of polars
# need a system library that Wine 8 lacks.
"$python" -m pip install -q --target "$work/python/Lib/site-packages" --platform win_amd64 \
    --python-version 3.11 --only-binary :all: "${wheel}[test]" "polars==0.20.10" colorama tzdata pip
windows_python -m pip install -q --no-index --no-deps --force-reinstall "$wheel"

main_job windows_python
# Waking a thread is slow under Wine, so only the tests that ask for threads get them. The worker
# processes of joblib and Dask hang there, with or without nsmfast, and root may write any file.
OMP_NUM_THREADS=1 PYTEST_ADDOPTS="-k 'not joblib and not dask and not read_only_file'" installed_tests "" windows_python
