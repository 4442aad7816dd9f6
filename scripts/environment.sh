# Sourced by the other scripts. `prepare FOLDER PINS...` makes or reuses a virtual
# environment that holds the pinned packages and this checkout, and puts it first on the PATH.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

prepare() {
  local venv="$root/$1" pins=() wanted
  shift
  for name in "$@"; do pins+=(-r "$root/scripts/pins/$name.txt"); done
  wanted=$( (echo "$root $*" && cat "$root/pyproject.toml" "$root"/scripts/pins/*.txt) | cksum)
  if [ "$(cat "$venv/installed" 2>/dev/null)" != "$wanted" ]; then
    local python=${PYTHON:-python3}
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
      echo "error: Python 3.11 or newer is needed. Name one with PYTHON=/path/to/python." >&2
      exit 2
    fi
    echo "Installing into $venv. This happens once." >&2
    [ -x "$venv/bin/pip" ] || "$python" -m venv "$venv"
    "$venv/bin/python" -m pip install -qq "${pins[@]}" >&2
    "$venv/bin/python" -m pip install -qq --no-deps --editable "$root" >&2
    echo "$wanted" >"$venv/installed"
  fi
  export PATH="$venv/bin:$PATH"
}
