#!/bin/sh
# Unpacks the BaseX of a Debian suite into a folder, as basex.jar, and installs nothing.
# Usage: get-basex.sh SUITE FOLDER
set -eu

mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
[ -n "$mirror" ] || { echo "apt knows no Debian mirror. Run apt-get update." >&2; exit 1; }
mkdir -p "$2"
folder=$(cd "$2" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
chmod 755 .
mkdir -p lists/partial cache
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" > sources.list
set -- -qq -o Dir::Etc::SourceList="$scratch/sources.list" -o Dir::Etc::SourceParts=- \
    -o Dir::State::lists="$scratch/lists" -o Dir::Cache="$scratch/cache" -o Acquire::Languages=none \
    -o APT::Sandbox::User="$(id -un)"
apt-get "$@" update
apt-get "$@" download basex
dpkg -x basex_*.deb unpacked
cp unpacked/usr/share/java/basex.jar "$folder/basex.jar"
