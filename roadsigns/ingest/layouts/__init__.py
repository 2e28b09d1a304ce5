"""One module per layout. Each has `read(files) -> Reading`, which is empty where it sees nothing."""
