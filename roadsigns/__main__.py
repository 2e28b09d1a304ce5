from roadsigns.cli import app

app(prog_name="roadsigns")
