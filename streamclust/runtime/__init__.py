"""What every command runs on: the memory plan, the I/O accountant, threads and progress."""
