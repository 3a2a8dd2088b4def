# This machine's wheel, where there is no compiler, with the oldest and the newest of everything.
wheel=$(wheel_for manylinux "$(uname -m)")
for versions in "3.11 numpy==1.26.* scipy==1.15.*" "3.15 numpy scipy"; do
    read -r version numpy scipy <<<"$versions"
    conda_env "$work/conda-$version" "python=$version"
    "$work/conda-$version/bin/python" -m venv "$work/$version"
    bin=$work/$version/bin
    ln -s "$(command -v cat)" "$(command -v lscpu)" "$bin" # joblib counts cores so
    PATH=$bin pip install -q --only-binary :all: "${wheel}[test]" "$numpy" "$scipy"
    "$bin/python" -P -c "import sys, numpy; print('Python', sys.version.split()[0], 'numpy', numpy.__version__)"
    main_job env PATH="$bin" python
    installed_tests "" env PATH="$bin" python
done
