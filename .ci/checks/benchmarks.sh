# The extra `benchmark` brings all that the suites import. Nothing is timed here.
copy_sources "$work/source"
make -s -C "$work/source" .venv/with-benchmark
cd "$work/source"
.venv/bin/python -c "
import importlib
from benchmarks.__main__ import SUITES
print(len([importlib.import_module(f'benchmarks.{name}') for name in SUITES]), 'suites import')"
