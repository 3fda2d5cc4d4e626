"""Records that a CMMS or MES pushes in its own JSON, mapped to cases or observations."""
