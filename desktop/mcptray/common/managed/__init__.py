"""The files through which the app and the relays of managed servers talk. The relay loads these at every start."""
