#!/usr/bin/env bash
# The browser for the live page's tests, and the tools that join Dask workers' network namespaces.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"
apt_install chromium iproute2 util-linux
