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
      - uses: OWNER/storm@main # replace with the repository that you got storm from, and a commit
        with:
          check: true
