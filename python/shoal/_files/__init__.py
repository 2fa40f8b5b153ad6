"""The command's files: each format as a table, and tables as each format."""
