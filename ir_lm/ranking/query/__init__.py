"""What a user asks for: a query, and conditions on metadata."""
