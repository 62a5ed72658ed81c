"""What every layer shares: the job record, periods, verdicts and errors."""
