"""Try the folders that a search writes to beside its stores, before it begins."""

from pathlib import Path

from tailwise.jobs.options import JobOptions
from tailwise.runtime.errors import InputError
from tailwise.utils.checks import why_unwritable
from tailwise.utils.places import CACHE_FOLDER


def folder_notes(options: JobOptions, study_artifacts: Path | None = None) -> list[str]:
    """A search needs neither folder, so it is stopped only by a cache that the user named and that cannot be made."""
    (cache, cap), notes = options.disk_cache, []
    if cap and (why := why_unwritable(cache, is_folder=True)):
        if options.cache != CACHE_FOLDER and not cache.is_dir():
            raise InputError(f"Cannot make the cache {cache}: {why}. Give another --cache, or --cache-size 0 for none.")
        notes.append(f"The cache {cache} cannot be written ({why}), so no parts are kept for a later search.")
    if study_artifacts is not None and (why := why_unwritable(study_artifacts, is_folder=True)):
        notes.append(
            f"{study_artifacts} cannot be written ({why}), so the dashboard has each trial's weights as an attribute "
            "but not as a file."
        )
    return notes
