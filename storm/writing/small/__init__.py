"""The Author for a small model: code chooses and orders, and the model words one note a call."""
