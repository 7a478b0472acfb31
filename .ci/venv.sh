# Sourced by ./run, ./test and .ci/run, with $root set to the checkout.

# Makes .venv hold the checkout and the given extra, if any. It installs again only when pyproject.toml has changed.
prepare_venv() {
    venv=$root/.venv
    stamp=$venv/installed-$1.toml
    cmp -s "$root/pyproject.toml" "$stamp" && return
    echo "Installing fuzzyforge into $venv" >&2
    if [ ! -x "$venv/bin/pip" ]; then
        python=$(find_python)
        "$python" -m venv "$venv" >&2
    fi
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --editable "$root${1:+[$1]}" >&2
    cp "$root/pyproject.toml" "$stamp"
}

find_python() {
    for python in "${PYTHON:-python3}" python3.14 python3.13 python3.12 python3.11 python; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    echo "fuzzyforge needs Python 3.11 or later. Install it, or set PYTHON to its path." >&2
    exit 2
}
