"""An Author (large or small), the Gate that checks it, and the Dossier that they work from."""
