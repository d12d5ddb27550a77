#!/usr/bin/env bash
# Installs the real parts of the stand-in phone: adbd, adb, Perfetto, mksh and toybox.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/lib.sh

apt_install adb aapt apksigner mksh toybox iproute2 nftables g++ python3 \
    libprotobuf32 libbrotli1 vde-switch vde-wirefilter

home="$TRACEMIX_TOOLS/standin"

# unpack SUITE FOLDER PACKAGE...: unpacks packages of another Debian suite without installing them.
unpack() {
    local suite=$1 folder=$2 state mirror
    shift 2
    [ -d "$folder" ] && return
    state=$(mktemp -d)
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | head -n 1)
    mkdir -p "$state"/{lists/partial,cache/archives/partial,parts,debs} "$folder.part"
    touch "$state/status"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
        >"$state/sources.list"
    cat >"$state/apt.conf" <<CONF
Dir::Etc::SourceList "$state/sources.list";
Dir::Etc::SourceParts "$state/parts";
Dir::State::Lists "$state/lists";
Dir::State::status "$state/status";
Dir::Cache "$state/cache";
APT::Sandbox::User "root";
Acquire::Languages "none";
CONF
    APT_CONFIG="$state/apt.conf" apt-get -qq update
    if [ "$1" = --with-dependencies ]; then
        APT_CONFIG="$state/apt.conf" apt-get -qq install --download-only --no-install-recommends \
            -o Dir::Cache::Archives="$state/debs" "${@:2}"
    else
        (cd "$state/debs" && APT_CONFIG="$state/apt.conf" apt-get -qq download "$@")
    fi
    for deb in "$state"/debs/*.deb; do dpkg -x "$deb" "$folder.part"; done
    mv "$folder.part" "$folder"
    rm -rf "$state"
}

unpack bookworm-backports "$home/adbd" \
    adbd android-libbase android-libboringssl android-libcutils android-liblog
unpack forky "$home/perfetto" --with-dependencies perfetto

if [ ! "$home/properties.so" -nt tests/standin/properties.cc ]; then
    g++ -shared -fPIC -O1 -o "$home/properties.so" tests/standin/properties.cc
fi
