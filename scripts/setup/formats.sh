#!/bin/bash
# The programs whose real output the parsers' tests read.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

apt_install strace
