"""What every door is built from: verbs, routes, commands and console pages."""
