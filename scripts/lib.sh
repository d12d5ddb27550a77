# Shared by the set-up scripts. Source it.

export TRACEMIX_TOOLS="${TRACEMIX_TOOLS:-$HOME/.cache/tracemix-tools}"
mkdir -p "$TRACEMIX_TOOLS"

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs those of the named Debian packages that are missing.
apt_install() {
  local package missing=()
  for package in "$@"; do
    dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} = 0 ] && return
  as_root apt-get -qq -o DPkg::Lock::Timeout=300 update
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install -y \
    --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs this checkout into .venv. Arguments go to the installer.
install_tracemix() {
  [ -x .venv/bin/python ] || python3 -m venv .venv || { apt_install python3-venv && python3 -m venv .venv; }
  [ -x .venv/bin/uv ] || .venv/bin/python -m pip install --quiet uv
  .venv/bin/uv pip install --quiet --compile-bytecode --python .venv --editable . "$@"
}
