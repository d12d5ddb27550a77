#!/usr/bin/env bash
# Installs what building and testing the Android app needs. Downloads go to $TRACEMIX_TOOLS/android.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/lib.sh

apt_install aapt android-framework-res apksigner dexdump zipalign unzip
command -v javac >/dev/null || apt_install openjdk-17-jdk-headless
command -v mvn >/dev/null || apt_install maven

tools="$TRACEMIX_TOOLS/android"
cmp -s android_app/pom.xml "$tools/pom.xml" && exit 0

rm -rf "$tools/robolectric"
mvn -q -B -f android_app/pom.xml dependency:copy -DoutputDirectory="$tools"
mvn -q -B -f android_app/pom.xml dependency:copy-dependencies -Dmdep.prependGroupId=true \
    -DoutputDirectory="$tools/robolectric"
for archive in "$tools"/robolectric/*.aar; do
    unzip -p "$archive" classes.jar >"${archive%.aar}.jar"
done
cp android_app/pom.xml "$tools/pom.xml"
