#!/usr/bin/env bash
# usage: seal.sh APP IMAGE
# Seals the app with an ad hoc signature, which needs no certificate, and makes a disk image of its folder.
set -euo pipefail
app=$1 image=$2

# From the inside out. Apple silicon loads no code whose signature is missing or stale.
find "$app/Contents/Resources" -type f \( -name '*.so' -o -name '*.dylib' \) -exec codesign --force --sign - {} +
codesign --force --sign - "$app"
codesign --verify --strict "$app"

folder=$(dirname "$app")
ln -s /Applications "$folder/Applications"
hdiutil create -ov -volname mcptray -fs HFS+ -format ULMO -srcfolder "$folder" "$image"
