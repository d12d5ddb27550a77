#!/usr/bin/env bash
# The peers of the replay benchmarks.
set -euo pipefail
source "$(dirname "$0")/../../scripts/lib.sh"
apt_install fio tcpreplay rt-app iproute2
