"""Running the same tasks through a real agent with and without `te`, and comparing the arms."""
