"""The `share` command: show personal memories as a team would get them, then move and send them."""
