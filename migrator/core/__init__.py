"""Plain values that every layer shares: spans, findings, the request and the outcome."""
