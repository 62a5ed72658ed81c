"""What corehours adds to Airflow: a banner, a page, a notifier, and the parts of its DAGs."""
