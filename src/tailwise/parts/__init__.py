"""A part is one learner on one set of rows. This package describes, fits, schedules and caches parts."""
