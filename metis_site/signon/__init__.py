"""Sign-on through OpenID Connect. Neither this nor allauth loads unless it is configured."""
