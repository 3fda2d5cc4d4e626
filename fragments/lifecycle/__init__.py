"""What the verbs share about a fragment's life: whispers, access and confidence."""
