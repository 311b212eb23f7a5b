"""Generic building blocks with no dependency on the engine: theme, icons, controls and charts."""
