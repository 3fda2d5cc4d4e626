"""What the plant gained in a period. It holds no worker's words, and nothing in it is by worker."""
