"""The first stage of a project from release 0.1.0 runs this, and so its owner learns what to do."""

from roadsigns.core.errors import reported
from roadsigns.project.layout import require_current_pipeline

with reported():
    require_current_pipeline()
