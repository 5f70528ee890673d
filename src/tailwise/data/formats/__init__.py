"""From the bytes of a file to a `Table`: unpacking, each format, and finding the rows among titles and totals."""
