"""What the site's operator uses: the server, background work, monitoring, backup and the clock."""
