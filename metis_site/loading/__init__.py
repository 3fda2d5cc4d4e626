"""Loading spreadsheets and other files into a workspace, through the ordinary verbs."""
