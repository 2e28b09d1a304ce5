"""One small script per DVC stage: read params and inputs, call the library, write outputs."""

from roadsigns.core.errors import exit_at_once_on_interrupt

exit_at_once_on_interrupt()
