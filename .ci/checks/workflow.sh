# The GitHub workflow and cibuildwheel's settings are well formed, and select the intended wheels.
conda_env "$work/tools" actionlint
"$work/tools/bin/actionlint"
python3 -m venv "$work/venv"
"$work/venv/bin/pip" install -q cibuildwheel
for platform in linux macos windows; do
    builds=$("$work/venv/bin/cibuildwheel" --print-build-identifiers --platform "$platform")
    grep cp311- <<<"$builds"
    grep cp314t- <<<"$builds"
done
