"""What happens when the server's clock leaps, and how the operator puts it right."""
