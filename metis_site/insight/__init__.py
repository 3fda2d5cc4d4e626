"""How a workspace's memory is used, and where it has nothing to say. Nothing here is by worker."""
