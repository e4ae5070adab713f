"""What `display` and `report` share."""
