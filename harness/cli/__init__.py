"""The command line: flags in, tables out, no logic."""
