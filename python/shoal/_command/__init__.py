"""The `shoal` command. Its flags are public; these modules are not."""
