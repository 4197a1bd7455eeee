"""From format 1 to format 2. No other code knows format 1."""
