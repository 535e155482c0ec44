"""What users take away: tables, exports and summaries."""
