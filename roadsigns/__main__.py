from roadsigns.core.errors import exit_at_once_on_interrupt


def main() -> None:
    exit_at_once_on_interrupt()
    from roadsigns.core.threads import share_cores

    share_cores()
    from roadsigns.cli import app

    app(prog_name="roadsigns")


if __name__ == "__main__":
    main()
