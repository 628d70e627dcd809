"""The first stages of a diagnosis: the file that a client reads, and whether it would start each entry."""
