"""What is clustered: customers, meter-days or the rows of a table."""
