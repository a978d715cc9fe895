"""Record what every session cost, and what `te` changed in that."""
