#!/bin/bash
# The recorder's tests compile small programs to record, and check the gate's binaries against their source.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

case $(uname -m) in
  x86_64) apt_install gcc libc6-dev gcc-aarch64-linux-gnu libc6-dev-arm64-cross ;;
  *) apt_install gcc libc6-dev gcc-x86-64-linux-gnu libc6-dev-amd64-cross ;;
esac
