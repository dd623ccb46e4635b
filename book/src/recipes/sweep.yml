name: Sweep the board
on:
  push:
    branches: [main]
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:
permissions:
  contents: write # to push the board's ref
  pull-requests: read
jobs:
  sweep:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/git-board
          key: git-board-${{ runner.os }}-${{ vars.GIT_BOARD_REV }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --git "$URL" --rev "$REV"
        env:
          URL: ${{ vars.GIT_BOARD_URL }}
          REV: ${{ vars.GIT_BOARD_REV }}
      - name: Audit and publish
        run: |
          status=0
          git board audit --fetch --forge || status=$?
          git board sync
          test "$status" -eq 0 || test "$status" -eq 3
        env:
          GH_TOKEN: ${{ github.token }}
          GIT_BOARD_ACTOR: sweep
