"""The front end: text -> syntax tree -> checked definition."""
