"""The plugin protocol: JSON-RPC 2.0 on standard input and output."""
