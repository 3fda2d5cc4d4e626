"""What the verbs share about a fragment's life: whispers, revisions, access and confidence."""
