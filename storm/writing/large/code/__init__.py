"""What the large Author does differently where the sources are mostly code."""
