"""What every app's console pages are built from: the admin site, scoping, and verb forms."""
