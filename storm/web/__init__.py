"""`storm serve`: a local app over the runs folder. It shows files and starts jobs, and no more."""
