"""Signing in: passwords, second factors, and a provider's sign-on."""
