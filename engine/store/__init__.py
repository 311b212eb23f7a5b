"""SQLite: connections, transactions, migrations, backups and erasure."""
