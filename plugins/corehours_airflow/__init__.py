"""What corehours adds to Airflow: a banner, pages, messages, and the parts of its DAGs."""
