name: Update knowledge pages
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
permissions: {}
concurrency: storm-update
jobs:
  build:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1] # [1, 2, 3, 4] splits the pages over four machines
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: storm
        uses: OWNER/storm@main # replace with the repository that you got storm from, and a commit
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
        # For a hosted model, set `extras: ""` above and pass its key:
        # env:
        #   OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - name: Collect the pages that were written, even if another failed
        if: ${{ !cancelled() }}
        env:
          SHARD: ${{ matrix.shard }}
        run: |
          mkdir "$RUNNER_TEMP/shard"
          cp "$RUNNER_TEMP/storm-summary.md" "$RUNNER_TEMP/shard/$SHARD.md"
          git add --all
          git diff --cached --binary > "$RUNNER_TEMP/shard/$SHARD.patch"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard
  propose:
    # Only this job may write, and it runs no model and reads no source.
    needs: build
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          merge-multiple: true
          path: ${{ runner.temp }}/shards
      - name: Open or refresh the pull request
        env:
          # With this token, the pull request's checks wait until someone approves them.
          GH_TOKEN: ${{ github.token }}
        run: |
          cat "$RUNNER_TEMP"/shards/*.patch > "$RUNNER_TEMP/all.patch"
          if [ ! -s "$RUNNER_TEMP/all.patch" ]; then exit 0; fi
          git apply --index "$RUNNER_TEMP/all.patch"
          git -c user.name=storm -c user.email=storm@users.noreply.github.com \
            commit --message "Update knowledge pages"
          git switch --force-create storm/update
          git push --force origin storm/update
          body="$RUNNER_TEMP/body.md"
          cat "$RUNNER_TEMP"/shards/*.md > "$body"
          truncate --size "<60000" "$body"
          if [ -n "$(gh pr list --head storm/update --json number --jq '.[].number')" ]; then
            gh pr edit storm/update --body-file "$body"
          else
            gh pr create --head storm/update --title "Update knowledge pages" --body-file "$body"
          fi
