#!/usr/bin/env bash
# The load generators that stress is measured against. k6 comes from conda-forge, through micromamba.
set -euo pipefail
source "$(dirname "$0")/../../scripts/lib.sh"
apt_install chromium
if [ ! -x "$TRACEMIX_TOOLS/locust/bin/locust" ]; then
  python3 -m venv "$TRACEMIX_TOOLS/locust"
  "$TRACEMIX_TOOLS/locust/bin/pip" install --quiet locust
fi
[ -x "$TRACEMIX_TOOLS/k6/bin/k6" ] || micromamba create --yes --quiet --prefix "$TRACEMIX_TOOLS/k6" -c conda-forge k6
