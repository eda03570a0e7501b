#!/usr/bin/env bash
# Build Windows CPython under Wine in the folder $1, with all that the tests need.
# Needs micromamba, and Debian's wine, wine64, gcc and gcc-mingw-w64-x86-64-win32.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?name a folder to build in}"
IMPORTWEIGHT_WINE=$(cd "$1" && pwd)
export IMPORTWEIGHT_WINE
python_home=$IMPORTWEIGHT_WINE/py

stamp=$(cat "$0" "$here"/*.c "$here/../pyproject.toml" | sha256sum)
if [ "$(cat "$IMPORTWEIGHT_WINE/stamp" 2>/dev/null)" = "$stamp" ]; then
    exit 0
fi
rm -rf "$python_home" "$IMPORTWEIGHT_WINE/prefix" "$IMPORTWEIGHT_WINE/stamp"

micromamba create --quiet --yes --prefix "$python_home" --platform win-64 \
    --override-channels --channel conda-forge python=3.11
# These are made for the host, and "lib" would collide with "Lib".
rm -rf "${python_home:?}/lib" "${python_home:?}/bin"

# pip judges markers by the host, so colorama, which only Windows needs, is named here.
mapfile -t dependencies < <(python3 -c '
import sys, tomllib
print(*tomllib.load(open(sys.argv[1], "rb"))["project"]["dependencies"], sep="\n")
' "$here/../pyproject.toml")
install() {
    python3 -m pip install --quiet --no-warn-conflicts --target "$python_home/Lib/site-packages" \
        --platform win_amd64 --python-version 3.11 --only-binary=:all: "$@"
}
# For the same reason torch would bring Linux's CUDA packages, so its needs are named too.
install "${dependencies[@]}" colorama hypothesis jsonschema numpy pytest scipy \
    filelock fsspec networkx pillow setuptools sympy typing-extensions
install --no-deps torch==2.14.1 torchvision==0.29.1

"$here/wine.sh" winecfg -v win10
x86_64-w64-mingw32-gcc -shared -o \
    "$IMPORTWEIGHT_WINE/prefix/drive_c/windows/system32/bcryptprimitives.dll" \
    "$here/bcryptprimitives.c" -ladvapi32
gcc -shared -fPIC -o "$IMPORTWEIGHT_WINE/sixteen-cpus.so" "$here/sixteen-cpus.c" -ldl
echo "$stamp" > "$IMPORTWEIGHT_WINE/stamp"
