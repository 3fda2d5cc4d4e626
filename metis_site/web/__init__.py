"""What serves every page: the admin site, signing in, and middleware."""
