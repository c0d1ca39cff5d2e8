"""What every other package may use: frozen types, settings, the step store, words and errors."""
