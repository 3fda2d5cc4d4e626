"""What a vote works on: the proposal, its approvals, and the promotion that they lead to."""
