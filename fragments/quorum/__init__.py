"""How a change that could serve guidance somewhere new waits for a quorum of reviewers."""
