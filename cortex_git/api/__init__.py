"""The methods of `Cortex`, one subject to a file. Each imports its operation only when it is called."""
