#!/bin/bash
# The import benchmark's peer.
set -euo pipefail
source "$(dirname "$0")/../../scripts/lib.sh"

apt_install tshark
