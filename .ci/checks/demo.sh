# `make demo` needs nothing but the sources.
copy_sources "$work/source"
make -s -C "$work/source" demo
test -s "$work/source/output/figure-1.png"
