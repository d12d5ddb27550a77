#!/bin/bash
# The programs that the library's traces are recordings of.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"
apt_install chromium curl ffmpeg graphicsmagick iproute2 libjs-leaflet mosquitto mosquitto-clients sqlite3
