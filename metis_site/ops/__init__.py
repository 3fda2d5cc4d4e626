"""What the site's operator uses: the web server, monitoring, the clock and moving a database."""
