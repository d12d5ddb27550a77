#!/bin/bash
# The programs that the recorder's benchmarks record, and their peer.
set -euo pipefail
source "$(dirname "$0")/../../scripts/lib.sh"

apt_install strace curl sqlite3 gcc libc6-dev default-jdk-headless
