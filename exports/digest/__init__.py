"""What is worth saying about a result, as types. The terminal, the report and alerts all word this."""
