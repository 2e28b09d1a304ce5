"""One small script per DVC stage: read params and inputs, call the library, write outputs."""

import atexit
import gc

try:
    from roadsigns.core.errors import exit_at_once_on_interrupt

    exit_at_once_on_interrupt()
    from roadsigns.core.threads import share_cores
except ImportError:
    raise SystemExit(
        "Error: these stages need a newer roadsigns. Install it; if a folder roadsigns/ here hides it, run "
        "`roadsigns upgrade`."
    ) from None

share_cores()
atexit.register(gc.freeze)  # or Python would end by searching all of torch for garbage
