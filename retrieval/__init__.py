"""What agents get: the gate, the broker that records its answers, and escalations."""
