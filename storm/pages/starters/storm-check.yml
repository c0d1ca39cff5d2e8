name: Check knowledge pages
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/storm@main # the repository that holds storm, best pinned to a commit
        with:
          check: true
