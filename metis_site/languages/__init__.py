"""The worker's languages: which one a page is in, and the catalogues of translations."""
