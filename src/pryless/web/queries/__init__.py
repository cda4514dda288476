"""What the pages and the API read, in few and small queries."""
