"""What every kernel runs on: batches, threads, checks, and the choice of vector code."""
