"""The command line. Each command imports the harness only when it runs, which keeps --help quick."""
