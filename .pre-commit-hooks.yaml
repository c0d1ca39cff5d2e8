- id: storm-check
  name: storm build --check
  description: Fail if a knowledge page is older than its sources. Calls no model.
  entry: storm build --check
  language: python
  pass_filenames: false
  always_run: true
