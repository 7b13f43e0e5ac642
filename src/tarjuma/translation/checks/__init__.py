"""Engine-independent checks of a translation against its source."""
