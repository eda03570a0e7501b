#!/usr/bin/env bash
# Put each CPython that the tests run user code on into the folder $1, as <version>/bin/python,
# the libraries of samples/allennlp_chain into allennlp/, and those of tests/frameworks into
# frameworks/. Needs micromamba.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?name a folder to build in}"
home=$(cd "$1" && pwd)

for version in 3.6 3.8 3.11 3.13 3.14 3.15; do
    [ -x "$home/$version/bin/python" ] && continue
    rm -rf "${home:?}/$version"
    micromamba create --quiet --yes --prefix "$home/$version" \
        --override-channels --channel conda-forge "python=$version"
done

requirements=$here/../samples/allennlp_chain/requirements.txt
if ! cmp -s "$requirements" "$home/allennlp/installed.txt"; then
    "$home/3.8/bin/python" -m venv --clear "$home/allennlp"
    "$home/allennlp/bin/python" -m pip install --quiet --upgrade pip "setuptools<60" wheel
    "$home/allennlp/bin/python" -m pip install --quiet --prefer-binary -r "$requirements"
    cp "$requirements" "$home/allennlp/installed.txt"
fi

requirements=$here/../tests/frameworks/requirements.txt
if ! cmp -s "$requirements" "$home/frameworks/installed.txt"; then
    "$home/3.11/bin/python" -m venv "$home/frameworks"
    "$home/frameworks/bin/python" -m pip install --quiet -r "$requirements"
    cp "$requirements" "$home/frameworks/installed.txt"
fi
