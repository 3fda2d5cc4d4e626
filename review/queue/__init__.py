"""The review queue: what waits for whom, in what order, and holding or rejecting several."""
