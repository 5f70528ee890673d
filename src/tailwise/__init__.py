"""AutoML for tables whose rare targets matter most."""

__version__ = "0.1.0"
