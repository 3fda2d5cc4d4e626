"""Sign-on through OpenID Connect. It loads only where a provider is configured."""
