"""What the MPS rules need to know about a translation unit. There are no rules here."""
