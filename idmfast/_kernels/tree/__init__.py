"""Node sums and node-cutting."""
