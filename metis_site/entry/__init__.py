"""Ways in for people with no mailbox or computer: invitations, shared tablets and notices."""
