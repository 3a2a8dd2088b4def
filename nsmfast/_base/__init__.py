"""What knows no model: arrays, tables, arguments, progress, extras and files."""
