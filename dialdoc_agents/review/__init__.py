"""Chat logs, ratings, evaluation and reports."""
