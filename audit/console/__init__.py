"""What every app's console pages are built from: scoping by role, and forms that call verbs."""
