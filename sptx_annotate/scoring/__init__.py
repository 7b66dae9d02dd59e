"""From tracks to deltas, events and tissue calls."""
