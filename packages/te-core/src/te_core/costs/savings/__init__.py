"""What `te` saved and added in the sessions that its hooks saw, and the holdout comparison."""
