"""Where our data folder is."""

DATA_VARIABLE = "MCPTRAY_HOME"


def usual_data_dir() -> str:
    """Where it is unless the variable moves it."""
    import platformdirs

    return platformdirs.user_data_dir("mcptray", appauthor=False)
