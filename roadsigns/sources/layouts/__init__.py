"""One module per layout, each with `read(files) -> Reading | None`; None where it sees nothing."""
