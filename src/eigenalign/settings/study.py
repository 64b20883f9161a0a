"""The settings of a study. `eigenalign study` has a flag for each."""

from eigenalign.settings.base import Name, Section


class Study(Section):
    name: Name
