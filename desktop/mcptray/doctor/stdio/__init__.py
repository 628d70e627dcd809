"""An entry with a command: runs it, and looks at its files. `rules` judges what was found."""
