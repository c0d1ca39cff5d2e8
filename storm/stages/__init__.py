"""One file a stage, with its DSPy signatures. No file or network code lives here."""
