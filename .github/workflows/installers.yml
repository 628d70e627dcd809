name: Installers

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  debian-and-windows:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update && sudo apt-get install -y nsis
      - run: python3 packaging/build.py deb windows
      - name: Install the package and try it
        run: |
          sudo apt-get install -y ./dist/mcptray_*.deb
          mcptray install system --client cursor
          mcptray doctor
          mcptray detach --yes
          sudo apt-get remove -y mcptray
          test ! -e /opt/mcptray
      - uses: actions/upload-artifact@v4
        with:
          name: debian-and-windows
          path: |
            dist/*.deb
            dist/*.exe
          if-no-files-found: error

  try-on-windows:
    needs: debian-and-windows
    runs-on: windows-latest
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: debian-and-windows
      - name: Install, try and uninstall
        shell: pwsh
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          $folder = "$env:LOCALAPPDATA\Programs\mcptray"
          Start-Process -Wait (Get-Item mcptray-*-setup.exe) /S
          & "$folder\bin\mcptray.exe" install system --client cursor
          & "$folder\bin\mcptray.exe" doctor
          Start-Process -Wait "$folder\uninstall.exe" /S
          if (Test-Path $folder) { throw "$folder is still there" }

  macos:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: macos, os: macos-15 }
          - { target: macos-intel, os: macos-15-intel }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: mamba-org/setup-micromamba@v2
      - name: Build and seal the app, and make its disk image
        run: python3 packaging/build.py ${{ matrix.target }}
      - name: Install it from the image and start it
        run: |
          hdiutil attach -nobrowse -mountpoint "$RUNNER_TEMP/image" dist/*.dmg
          ditto "$RUNNER_TEMP/image/mcptray.app" /Applications/mcptray.app
          hdiutil detach "$RUNNER_TEMP/image"
          mcptray=/Applications/mcptray.app/Contents/MacOS/mcptray
          $mcptray install system --client cursor
          $mcptray doctor
          open /Applications/mcptray.app
          sleep 30
          $mcptray status --json | tee /dev/stderr | jq -e '.supervisor'
          # Running must not have broken the seal.
          codesign --verify --strict /Applications/mcptray.app
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*.dmg
          if-no-files-found: error
