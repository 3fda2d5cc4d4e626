"""The Mission Group's work: reviews, votes, contests, and the end of a fragment's use."""
