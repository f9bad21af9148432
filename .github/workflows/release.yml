name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04 }
          - { os: macos-latest, bundles: dmg }
          - { os: windows-latest, bundles: nsis }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup update stable && mkdir release
      - if: runner.os == 'Linux'
        run: |
          scripts/package
          cp target/*.deb release/
          tar -czf release/sayso-cli-linux.tar.gz -C target/release sayso
      - if: runner.os != 'Linux'
        run: |
          npm ci --prefix ui
          npm run build --prefix ui
          npx --yes @tauri-apps/cli@2 build --bundles ${{ matrix.bundles }} -- --locked
          find target/release/bundle \( -name '*.dmg' -o -name '*-setup.exe' \) -exec cp {} release/ \;
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: release/

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: release
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes release/*
        env:
          GH_TOKEN: ${{ github.token }}
