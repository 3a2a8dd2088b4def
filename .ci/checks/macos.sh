# Cross-compiles for a Mac with setup.py's own flags. Nothing that is built here is run.
# Zig's package supplies the system's headers; conda-forge's libomp stands in for Homebrew's.
PATH=$work/bin:$(dirname "$(realpath "$(command -v clang)")"):$PATH # LLVM's other tools
mkdir -p "$work/bin" "$work/sdk/usr/lib" "$work/both/lib"
"$python" -m pip install -q --target "$work/tools" setuptools Cython ziglang==0.13.0
ln -s "$work/tools/ziglang/lib/libc/include/any-macos-any" "$work/sdk/usr/include"
cp "$work/tools/ziglang/lib/libc/darwin/libSystem.tbd" "$work/sdk/usr/lib"
ln -s "$(command -v llvm-lipo)" "$work/bin/lipo"
for subdir in osx-64 osx-arm64; do
    conda_env "$work/$subdir" --platform $subdir --no-pyc --no-deps python=3.11 llvm-openmp
done
ln -s "$work/osx-64/include" "$work/both/include"
lipo -create "$work"/osx-{64,arm64}/lib/libomp.dylib -output "$work/both/lib/libomp.dylib"
copy_sources "$work/source"
cd "$work/source"

# Builds as a universal2 Python would, where Homebrew keeps libomp in the given folder.
build() {
    printf '#!/bin/sh\necho %s\n' "$work/$1" >"$work/bin/brew" && chmod +x "$work/bin/brew"
    local cc="clang -target x86_64-apple-macos11 -isysroot $work/sdk -fuse-ld=lld -Qunused-arguments"
    rm -rf "$work/built"
    _PYTHON_HOST_PLATFORM=macosx-11.0-universal2 PYTHONPATH=$work/tools CC=$cc \
        LDSHARED="$cc -bundle -undefined dynamic_lookup" CFLAGS="-I$work/osx-64/include/python3.11" \
        "$python" setup.py -q build_ext --force --build-lib "$work/built" >"$work/log" 2>&1
}

# The core is built for just these processors and uses libomp, and the Intel half has its AVX.
expect() {
    local engine=$work/built/nsmfast/_engine
    test "$(lipo -archs "$engine"/_core.*.so | xargs)" = "$1"
    llvm-otool -L "$engine"/_core.*.so | grep libomp.dylib >/dev/null
    llvm-objdump -d --arch=x86_64 "$engine"/kernels/avx2.*.so | grep ymm >/dev/null
    llvm-objdump -d --arch=x86_64 "$engine"/kernels/avx512.*.so | grep zmm >/dev/null
    echo "built for $1"
}

if build nowhere || ! grep "brew install libomp" "$work/log"; then cat "$work/log" && exit 1; fi
build osx-64 || { cat "$work/log" && exit 1; }
expect x86_64
ARCHFLAGS="-arch x86_64 -arch arm64" build both || { cat "$work/log" && exit 1; }
expect "x86_64 arm64"
