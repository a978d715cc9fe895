"""One module for each way of making a result shorter."""
