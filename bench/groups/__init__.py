"""A file for each group of rows. Its ROWS maps each row name to a measuring function."""
