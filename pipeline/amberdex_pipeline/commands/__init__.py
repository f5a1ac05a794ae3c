"""The write commands. Each imports its machinery when it runs, so that --help is quick."""
