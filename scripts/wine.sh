#!/usr/bin/env bash
# Run a Windows program in the environment that build-wine.sh made in $IMPORTWEIGHT_WINE.
# "python" stands for its CPython, which imports importweight from this checkout.
# With IMPORTWEIGHT_SIXTEEN_CPUS=1, native libraries see the 16 CPUs of a desktop.
set -euo pipefail

home=${IMPORTWEIGHT_WINE:?name the folder that build-wine.sh filled}
source=$(cd "$(dirname "$0")/../src" && pwd)
export WINEPREFIX=$home/prefix WINEDEBUG=-all KMP_AFFINITY=disabled LC_ALL=C.UTF-8
# Use Microsoft's C and C++ runtimes, as Windows does. With Wine's own C++ runtime, a trial worker
# corrupts its heap while torch prints the schemas of its operators.
export WINEDLLOVERRIDES="mscoree=;mshtml=;winemenubuilder.exe=d;winedbg.exe=d;ucrtbase,msvcp140=n,b"
export PYTHONPATH=Z:$source
unset TMPDIR IMPORTWEIGHT_TEST_PYTHONS

if [ -n "${IMPORTWEIGHT_SIXTEEN_CPUS:-}" ]; then
    export LD_PRELOAD=$home/sixteen-cpus.so
fi

program=$1
shift
if [ "$program" = python ]; then
    program=$home/py/python.exe
fi
# Linux puts a process's heap at a random address, which now and then is one that Wine must map.
# That process then fails to start with "Internal error". Containers may refuse this way out.
launcher=(wine)
if setarch --addr-no-randomize true 2>/dev/null; then
    launcher=(setarch --addr-no-randomize wine)
fi
# Under Wine, Python dies at start if a standard stream is a regular file.
status=0
"${launcher[@]}" "$program" "$@" </dev/null 2>&1 | cat || status=$?
wineserver --wait
exit "$status"
