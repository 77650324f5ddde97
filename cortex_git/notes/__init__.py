"""Pure text: what a note says, and how it changes. Nothing here reads or writes a file."""
