"""What is read out of a thread's whole stream, and steers nothing."""
