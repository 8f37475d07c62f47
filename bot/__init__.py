"""The people's side and the process: chat platforms, access, the inbox and the command line."""
