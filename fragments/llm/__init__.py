"""Optional help from a language model. It drafts notes for reviewers, and decides nothing."""
